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

// func addIntoBF16(row []byte, change []float32)
TEXT ·addIntoBF16(SB), NOSPLIT, $0-48
	MOVQ     row_base+0(FP), DI
	MOVQ     change_base+24(FP), SI
	MOVQ     change_len+32(FP), CX
	VPCMPEQD Y2, Y2, Y2
	VPSRLD   $31, Y2, Y3 // 1
	VPSRLD   $17, Y2, Y2 // 0x7fff

eight:
	VPMOVZXWD (DI), Y0
	VPSLLD    $16, Y0, Y0
	VADDPS    (SI), Y0, Y0

	// Round to nearest, ties to even. A NaN here has a clear low half, so it stays one.
	VPSRLD $16, Y0, Y1
	VPAND  Y3, Y1, Y1
	VPADDD Y2, Y0, Y0
	VPADDD Y1, Y0, Y0
	VPSRLD $16, Y0, Y0

	VEXTRACTI128 $1, Y0, X1
	VPACKUSDW    X1, X0, X0
	VMOVDQU      X0, (DI)
	ADDQ         $16, DI
	ADDQ         $32, SI
	SUBQ         $8, CX
	JNZ          eight

	VZEROUPPER
	RET
