# SPDX-License-Identifier: GPL-2.0
#
# Compiles the kernel's verifier, interpreter and lowering for this machine,
# with ASan and UBSan. libFuzzer then steers random programs through them and
# through their Rust twins, and stops at a report or a disagreement.
#
#   make -C kernel/fuzz fuzz RUNS=10000000
#
# A failing input is saved in $(OUT). Give it to $(OUT)/fuzzer to repeat it.
# On Debian this needs clang, libclang-rt-dev and liburing-dev.

CARGO	?= cargo
PROFILE	?= release
OUT	?= ../../target/fuzz
RUNS	?= 1000000
SEED	?= 0
# This doubles the rate, but then a seed no longer fixes the programs.
STEER	?= -entropic_scale_per_exec_time=1
SRC	?= ../io_uring_cosy/src

KERNEL	:= verify verify_step decode attend interpret alu memory intrinsic search find decimal \
	   atomic strand lower lower_plan lower_emit lower_alu lower_access
OBJECTS	:= $(patsubst %,$(OUT)/%.o,$(KERNEL) trial schedule bpf)
HEADERS	:= $(wildcard *.h $(SRC)/*.h ../io_uring_cosy/include/uapi/linux/*.h)
ORACLE	:= $(OUT)/$(patsubst dev,debug,$(PROFILE))/examples/liboracle.a

SANITIZE := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
CFLAGS	:= -std=gnu11 -O1 -g -Wall -Werror -fno-strict-aliasing $(SANITIZE) \
	   -fno-sanitize-coverage=trace-cmp -I. -iquote $(SRC) -I../io_uring_cosy/include/uapi

vpath %.c $(SRC)

$(OUT)/fuzzer: $(OBJECTS) $(ORACLE)
	clang $(SANITIZE) $^ -o $@

$(OUT)/%.o: %.c $(HEADERS) Makefile
	@mkdir -p $(OUT)
	clang $(CFLAGS) -c $< -o $@

# It checks each access itself, and more strictly.
$(OUT)/bpf.o: CFLAGS += -O2 -fno-sanitize=all

$(ORACLE): FORCE
	$(CARGO) build --quiet --package cosy-fuzz --example oracle \
		--profile $(PROFILE) --target-dir $(OUT)

# A case frees little, so a small quarantine outlasts it.
fuzz: $(OUT)/fuzzer
	ASAN_OPTIONS=quarantine_size_mb=4:malloc_context_size=0:allocator_release_to_os_interval_ms=-1 \
	$< $(STEER) -runs=$(RUNS) -seed=$(SEED) -max_len=768 -len_control=0 -timeout=60 \
		-purge_allocator_interval=-1 -malloc_limit_mb=64 -artifact_prefix=$(OUT)/

.PHONY: fuzz FORCE
