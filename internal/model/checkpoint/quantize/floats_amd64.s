// The kernels that both formats share. kernels.go says what each does.

#include "textflag.h"
#include "vector_amd64.h"

#define WIDEN_BF16(i, y) VPMOVZXWD (16*i)(SI), y; VPSLLD $16, y, y; VMOVUPS y, (32*i)(DI)

TEXT ·widenBF16AVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI
loop:
	EACH(WIDEN_BF16)
	NEXT(loop, 64, 128)
	DONE

#define WIDEN_F16(i, y) VCVTPH2PS (16*i)(SI), y; VMOVUPS y, (32*i)(DI)

TEXT ·widenF16AVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI
loop:
	EACH(WIDEN_F16)
	NEXT(loop, 64, 128)
	DONE

// Adding just under a half, and the last bit that is kept, sends ties to even.
#define ROUND_BF16(i, y) \
	VMOVUPS (32*i)(SI), y; \
	VPSRLD  $16, y, Y4;    \
	VPAND   Y8, Y4, Y4;    \
	VPADDD  Y9, y, y;      \
	VPADDD  Y4, y, y;      \
	VPAND   Y10, y, y;     \
	VMOVUPS y, (32*i)(SI)

TEXT ·roundBF16AVX2(SB), NOSPLIT, $0-24
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
	SPLAT(1, Y8)
	SPLAT(0x7fff, Y9)
	SPLAT(0xffff0000, Y10)
loop:
	EACH(ROUND_BF16)
	NEXT(loop, 128, 0)
	DONE

#define ROUND_F16(i, y) VMOVUPS (32*i)(SI), y; VCVTPS2PH $0, y, X4; VCVTPH2PS X4, y; VMOVUPS y, (32*i)(SI)

TEXT ·roundF16AVX2(SB), NOSPLIT, $0-24
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
loop:
	EACH(ROUND_F16)
	NEXT(loop, 128, 0)
	DONE

// GROUP_LENGTH divides the number of values in AX by that of groups in R8, into R9.
#define GROUP_LENGTH XORL DX, DX; DIVQ R8; MOVQ AX, R9

// NEXT_GROUP moves BX on to the next group's entry, and repeats while R8 counts any.
#define NEXT_GROUP(group) ADDQ $4, BX; DECQ R8; JG group

#define CLEAR(i, y) VPXOR y, y, y

// REDUCE combines the 32 numbers in Y0 to Y3 into the first of X0.
#define REDUCE(op) \
	op Y1, Y0, Y0; op Y3, Y2, Y2; op Y2, Y0, Y0; \
	VEXTRACTI128 $1, Y0, X1; op X1, X0, X0;      \
	VPSHUFD $0x4e, X0, X1; op X1, X0, X0;        \
	VPSHUFD $0xb1, X0, X1; op X1, X0, X0

#define PEAK(i, y) VPAND (32*i)(SI), Y8, Y4; VPMAXUD Y4, y, y

TEXT ·peaksAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), BX
	MOVQ dst_len+8(FP), R8
	MOVQ values_base+24(FP), SI
	MOVQ values_len+32(FP), AX
	GROUP_LENGTH
	SPLAT(0x7fffffff, Y8)
group:
	MOVQ R9, CX
	EACH(CLEAR)
loop:
	EACH(PEAK)
	NEXT(loop, 128, 0)
	REDUCE(VPMAXUD)
	VMOVD X0, (BX)
	NEXT_GROUP(group)
	DONE

// Multiplying by the reciprocal would be faster, and would now and then give another code.
#define DIVIDE(i, y) VMOVUPS (32*i)(SI), y; VDIVPS Y8, y, y; VMOVUPS y, (32*i)(DI)

TEXT ·divideAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ values_base+24(FP), SI
	MOVQ values_len+32(FP), AX
	MOVQ scales_base+48(FP), BX
	MOVQ scales_len+56(FP), R8
	GROUP_LENGTH
group:
	MOVQ R9, CX
	VBROADCASTSS (BX), Y8
loop:
	EACH(DIVIDE)
	NEXT(loop, 128, 128)
	NEXT_GROUP(group)
	DONE

#define RESIDUAL(i, y) VMULPS (32*i)(DI), Y8, Y4; VMOVUPS (32*i)(SI), y; VSUBPS Y4, y, y; VMOVUPS y, (32*i)(DI)

TEXT ·residualsAVX2(SB), NOSPLIT, $0-72
	MOVQ codes_base+0(FP), DI
	MOVQ values_base+24(FP), SI
	MOVQ values_len+32(FP), AX
	MOVQ scales_base+48(FP), BX
	MOVQ scales_len+56(FP), R8
	GROUP_LENGTH
group:
	MOVQ R9, CX
	VBROADCASTSS (BX), Y8
loop:
	EACH(RESIDUAL)
	NEXT(loop, 128, 128)
	NEXT_GROUP(group)
	DONE

#define SQUARE(i, y) VMOVUPS (32*i)(SI), Y4; VMULPS Y4, Y4, Y4; VADDPS Y4, y, y

TEXT ·sumSquaresAVX2(SB), NOSPLIT, $0-28
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
	EACH(CLEAR)
loop:
	EACH(SQUARE)
	NEXT(loop, 128, 0)
	REDUCE(VADDPS)
	VMOVSS X0, ret+24(FP)
	DONE
