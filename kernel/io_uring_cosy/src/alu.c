// SPDX-License-Identifier: GPL-2.0
/* Arithmetic for every type and mode */
#include "machine.h"

/* The operations that cannot overflow */
static u64 cosy_alu_total(const struct cosy_op *op, u64 a, u64 b)
{
	unsigned int width = 8 * cosy_size_of(op->type);
	u64 bits = cosy_fit(a, op->type & COSY_U64);

	switch (op->sub) {
	case COSY_ALU_AND:
		return a & b;
	case COSY_ALU_OR:
		return a | b;
	case COSY_ALU_XOR:
		return a ^ b;
	case COSY_ALU_ROL:
		return bits << (b & (width - 1)) | bits >> (-b & (width - 1));
	case COSY_ALU_MIN:
		return cosy_less(b, a, op->type) ? b : a;
	case COSY_ALU_MAX:
		return cosy_less(a, b, op->type) ? b : a;
	case COSY_ALU_CLZ:
		return width - fls64(bits);
	case COSY_ALU_CTZ:
		return bits ? __ffs64(bits) : width;
	case COSY_ALU_POPCOUNT:
		return hweight64(bits);
	case COSY_ALU_BSWAP:
		return swab64(bits) >> (64 - width);
	default:
		return cosy_meets(op->sub - COSY_ALU_EQ, a, b, op->type);
	}
}

/* Returns whether the quotient overflows. @b is not zero. */
static bool cosy_divide(const struct cosy_op *op, u64 a, u64 b, u64 *result)
{
	bool rem = op->sub == COSY_ALU_REM;

	if (!cosy_is_signed(op->type)) {
		*result = rem ? a % b : a / b;
		return false;
	}
	/* The processor faults on the minimum over -1. */
	if (b == ~0ULL) {
		*result = rem ? 0 : -a;
		return a == ~0ULL << (8 * cosy_size_of(op->type) - 1) ||
		       (!rem && a == 1ULL << 63);
	}
	*result = rem ? (s64)a % (s64)b : (s64)a / (s64)b;
	return false;
}

/**
 * cosy_alu - compute a COSY_OP_ALU
 * @op: the operation and its type
 * @a: operand a
 * @b: operand B
 * @result: the wrapped result, unless there is a division by zero
 *
 * Return: COSY_REASON_OVERFLOW, COSY_REASON_DIVIDE_BY_ZERO or COSY_REASON_NONE,
 * whatever the op's mode.
 */
enum cosy_reason cosy_alu(const struct cosy_op *op, u64 a, u64 b, u64 *result)
{
	unsigned int width = 8 * cosy_size_of(op->type);
	bool is_signed = cosy_is_signed(op->type), overflow = false;
	s64 unused;
	u64 wide;

	switch (op->sub) {
	case COSY_ALU_MOV:
		wide = b;
		break;
	case COSY_ALU_ADD:
		overflow = check_add_overflow(a, b, &wide);
		if (is_signed)
			overflow = check_add_overflow((s64)a, (s64)b, &unused);
		break;
	case COSY_ALU_SUB:
		overflow = check_sub_overflow(a, b, &wide);
		if (is_signed)
			overflow = check_sub_overflow((s64)a, (s64)b, &unused);
		break;
	case COSY_ALU_MUL:
		overflow = check_mul_overflow(a, b, &wide);
		if (is_signed)
			overflow = check_mul_overflow((s64)a, (s64)b, &unused);
		break;
	case COSY_ALU_DIV:
	case COSY_ALU_REM:
		if (!b)
			return COSY_REASON_DIVIDE_BY_ZERO;
		overflow = cosy_divide(op, a, b, &wide);
		break;
	case COSY_ALU_SHL:
		overflow = b >= width;
		wide = cosy_fit(a << (b & (width - 1)), op->type);
		break;
	case COSY_ALU_SHR:
		overflow = b >= width;
		b &= width - 1;
		wide = cosy_fit(is_signed ? (u64)((s64)a >> b) : a >> b, op->type);
		break;
	default:
		wide = cosy_fit(cosy_alu_total(op, a, b), op->type);
	}
	*result = cosy_fit(wide, op->type);
	return overflow || *result != wide ? COSY_REASON_OVERFLOW : COSY_REASON_NONE;
}
