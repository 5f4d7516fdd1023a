# SPDX-License-Identifier: GPL-2.0

CFLAGS += -Wall -O2 -g $(KHDR_INCLUDES)

TEST_GEN_PROGS := cosy_test
LOCAL_HDRS := cosy_program.h cosy_ring.h

include ../lib.mk
