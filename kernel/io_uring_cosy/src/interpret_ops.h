/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ops that have an operand B. This is part of the loop in cosy_interpret(),
 * which includes it once for each form of B, and defines B and OP() to suit.
 */
OP(MOV) :
	DST = B;
	continue;
OP(ADD) :
	DST = A + B;
	continue;
OP(SUB) :
	DST = A - B;
	continue;
OP(MUL) :
	DST = A * B;
	continue;
OP(AND) :
	DST = A & B;
	continue;
OP(OR) :
	DST = A | B;
	continue;
OP(XOR) :
	DST = A ^ B;
	continue;
OP(SHL) :
	DST = A << B;
	continue;
OP(SHR) :
	DST = A >> B;
	continue;
OP(ROL) :
	value = B;
	DST = A << (value & 63) | A >> (-value & 63);
	continue;
OP(EQ) :
	DST = A == B;
	continue;
OP(NE) :
	DST = A != B;
	continue;
OP(LT) :
	DST = A < B;
	continue;
OP(MIN) :
	DST = min(A, B);
	continue;
OP(MAX) :
	DST = max(A, B);
	continue;
OP(DIV) :
	if (unlikely(!B))
		goto out;
	DST = A / B;
	continue;
OP(REM) :
	if (unlikely(!B))
		goto out;
	DST = A % B;
	continue;
OP(ADD_TRAP) :
	if (unlikely(check_add_overflow(A, B, &value)))
		goto out;
	DST = value;
	continue;
OP(SUB_TRAP) :
	if (unlikely(check_sub_overflow(A, B, &value)))
		goto out;
	DST = value;
	continue;
OP(MUL_TRAP) :
	if (unlikely(check_mul_overflow(A, B, &value)))
		goto out;
	DST = value;
	continue;
OP(ADD_TRAP_I32) :
	if (unlikely(check_add_overflow((s64)A, (s64)B, &wide) ||
		     wide != (s32)wide))
		goto out;
	DST = wide;
	continue;
OP(ADD_TRAP_I64) :
	if (unlikely(check_add_overflow((s64)A, (s64)B, &wide)))
		goto out;
	DST = wide;
	continue;
OP(MOV_NARROW) :
	DST = B & op->mask;
	continue;
OP(ADD_NARROW) :
	DST = (A + B) & op->mask;
	continue;
OP(SUB_NARROW) :
	DST = (A - B) & op->mask;
	continue;
OP(MUL_NARROW) :
	DST = (A * B) & op->mask;
	continue;
OP(AND_NARROW) :
	DST = A & B & op->mask;
	continue;
OP(OR_NARROW) :
	DST = (A | B) & op->mask;
	continue;
OP(XOR_NARROW) :
	DST = (A ^ B) & op->mask;
	continue;
OP(SHL_NARROW) :
	DST = (A << B) & op->mask;
	continue;
OP(SHR_NARROW) :
	DST = (A >> B) & op->mask;
	continue;
OP(ADD_TRAP_NARROW) :
	if (unlikely(check_add_overflow(A, B, &value) || value > op->mask))
		goto out;
	DST = value;
	continue;
OP(SUB_TRAP_NARROW) :
	if (unlikely(check_sub_overflow(A, B, &value) || value > op->mask))
		goto out;
	DST = value;
	continue;
OP(ALU) :
	if (unlikely(cosy_alu(op, A, B, &fitted)))
		goto out;
	DST = fitted;
	continue;

OP(JEQ) :
	if (A == B)
		goto jump;
	continue;
OP(JNE) :
	if (A != B)
		goto jump;
	continue;
OP(JLT) :
	if (A < B)
		goto jump;
	continue;
OP(JLE) :
	if (A <= B)
		goto jump;
	continue;
OP(JGT) :
	if (A > B)
		goto jump;
	continue;
OP(JGE) :
	if (A >= B)
		goto jump;
	continue;
OP(JLT_SIGNED) :
	if ((s64)A < (s64)B)
		goto jump;
	continue;
OP(JLE_SIGNED) :
	if ((s64)A <= (s64)B)
		goto jump;
	continue;
OP(JGT_SIGNED) :
	if ((s64)A > (s64)B)
		goto jump;
	continue;
OP(JGE_SIGNED) :
	if ((s64)A >= (s64)B)
		goto jump;
	continue;
OP(LOOP) :
	value = B;
	if (++DST < value)
		goto jump;
	continue;
OP(LOOP_SIGNED) :
	value = B;
	wide = ++DST;
	if (wide < (s64)value)
		goto jump;
	continue;

OP(LOAD8) :
	if (unlikely(!cosy_load_op(m, op, A + B, COSY_U8, 0)))
		goto out;
	continue;
OP(LOAD16) :
	if (unlikely(!cosy_load_op(m, op, A + B, COSY_U16, 0)))
		goto out;
	continue;
OP(LOAD32) :
	if (unlikely(!cosy_load_op(m, op, A + B, COSY_U32, 0)))
		goto out;
	continue;
OP(LOAD64) :
	if (unlikely(!cosy_load_op(m, op, A + B, COSY_U64, 0)))
		goto out;
	continue;
OP(LOAD16_BE) :
	if (unlikely(!cosy_load_op(m, op, A + B, COSY_U16, COSY_MODE_BIG_ENDIAN)))
		goto out;
	continue;
OP(LOAD32_BE) :
	if (unlikely(!cosy_load_op(m, op, A + B, COSY_U32, COSY_MODE_BIG_ENDIAN)))
		goto out;
	continue;
OP(LOAD64_BE) :
	if (unlikely(!cosy_load_op(m, op, A + B, COSY_U64, COSY_MODE_BIG_ENDIAN)))
		goto out;
	continue;
OP(LOAD) :
	if (unlikely(!cosy_load(m, A + B, op->type, op->mode, &DST)))
		goto out;
	continue;
OP(STORE8) :
	if (unlikely(!cosy_store_op(m, op, A + B, COSY_U8)))
		goto out;
	continue;
OP(STORE16) :
	if (unlikely(!cosy_store_op(m, op, A + B, COSY_U16)))
		goto out;
	continue;
OP(STORE32) :
	if (unlikely(!cosy_store_op(m, op, A + B, COSY_U32)))
		goto out;
	continue;
OP(STORE64) :
	if (unlikely(!cosy_store_op(m, op, A + B, COSY_U64)))
		goto out;
	continue;
OP(STORE) :
	if (unlikely(!cosy_store(m, A + B, op->type, op->mode, m->regs[op->c])))
		goto out;
	continue;

#undef B
#undef OP
