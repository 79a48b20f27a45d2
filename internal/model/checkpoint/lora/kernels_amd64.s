#include "textflag.h"

#define EACH(step) \
	step(0, Y0); step(32, Y1); step(64, Y2); step(96, Y3); \
	step(128, Y4); step(160, Y5); step(192, Y6); step(224, Y7)

#define CLEAR(at, sum) VXORPS sum, sum, sum
#define ADD(at, sum)   VFMADD231PS at(SI), Y8, sum
#define STORE(at, sum) VMULPS Y8, sum, sum; VMOVUPS sum, at(DI)

// func combineFMA(dst *[tileWidth]float32, coefficients, strip []float32, scale float32)
TEXT ·combineFMA(SB), NOSPLIT, $0-60
	MOVQ dst+0(FP), DI
	MOVQ coefficients_base+8(FP), BX
	MOVQ coefficients_len+16(FP), CX
	MOVQ strip_base+32(FP), SI
	EACH(CLEAR)

row:
	VBROADCASTSS (BX), Y8
	EACH(ADD)
	ADDQ $4, BX
	ADDQ $256, SI
	DECQ CX
	JNZ  row

	VBROADCASTSS scale+56(FP), Y8
	EACH(STORE)
	VZEROUPPER
	RET
