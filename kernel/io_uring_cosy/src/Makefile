# SPDX-License-Identifier: GPL-2.0

# The verifier, the machine and the lowering, which use no kernel service
obj-y += verify.o verify_step.o decode.o
obj-y += attend.o interpret.o alu.o memory.o intrinsic.o search.o find.o decimal.o
obj-y += atomic.o strand.o
obj-y += lower.o lower_plan.o lower_emit.o lower_alu.o lower_access.o

# Runs and their place in a ring
obj-y += access.o register.o program.o jit.o ring.o spare.o submit.o trace.o
obj-y += issue.o advance.o pause.o finish.o events.o park.o worker.o recall.o cancel.o attempt.o
obj-y += slots.o close.o buffer.o registered.o extend.o view.o loan.o processor.o poll.o
obj-y += batch.o rest.o policy.o count.o
obj-$(CONFIG_IO_URING_BPF) += filter.o
obj-$(CONFIG_IO_URING_COSY_CHAIN) += chain.o

# Strands and shared memory
obj-y += annex.o turns.o waiting.o join.o errand.o errand_run.o shared.o mutex.o futex.o

# Steps
obj-y += step_table.o step.o transfer.o lend.o cached.o file_io.o device.o direct.o file.o
obj-y += name.o path.o net.o net_io.o vectored.o link.o file_attr.o file_lock.o net_address.o
