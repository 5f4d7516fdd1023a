# SPDX-License-Identifier: GPL-2.0

# The verifier, the machine and the lowering, which use no kernel service
obj-y += verify.o verify_step.o decode.o
obj-y += machine.o interpret.o alu.o memory.o intrinsic.o search.o find.o decimal.o
obj-y += atomic.o strand.o
obj-y += lower.o lower_plan.o lower_emit.o lower_alu.o lower_access.o

# Runs and their place in a ring
obj-y += access.o program.o jit.o ring.o submit.o run.o events.o park.o worker.o cancel.o
obj-y += slots.o close.o buffer.o registered.o extend.o view.o processor.o poll.o
obj-y += batch.o policy.o
obj-$(CONFIG_IO_URING_BPF) += filter.o
obj-$(CONFIG_IO_URING_COSY_CHAIN) += chain.o

# Strands and shared memory
obj-y += annex.o turns.o waiter.o errand.o shared.o mutex.o

# Steps
obj-y += step.o transfer.o cached.o file_io.o device.o direct.o file.o name.o path.o net.o net_io.o
obj-y += vectored.o link.o file_attr.o file_lock.o net_address.o
