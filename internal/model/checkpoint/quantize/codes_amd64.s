// The kernels that write and read codes. kernels.go says what each does.

#include "textflag.h"
#include "vector_amd64.h"

// BYTES fills a register with eight small numbers, given as the bytes of one word, last first.
#define BYTES(word, y) MOVQ $(word), AX; VMOVQ AX, X15; VPMOVZXBD X15, y

// NARROW saturates the 32 integers in Y0 to Y3 to signed bytes. Packing works
// within each half of a register, so Y14 must hold IN_ORDER to sort them again.
#define NARROW(y) VPACKSSDW Y1, Y0, Y4; VPACKSSDW Y3, Y2, Y5; VPACKSSWB Y5, Y4, y; VPERMD y, Y14, y
#define IN_ORDER 0x0703060205010400

#define LOAD(i, y) VMOVUPS (32*i)(SI), y

// As in encodeFP8, a magnitude's code is the larger of the normal one, in y, and the subnormal one, in Y5.
#define FP8_MAGNITUDE(i, y) \
	VPAND   Y7, y, y;    \
	VPMINUD Y8, y, y;    \
	VADDPS  Y11, y, Y5;  \
	VPSUBD  Y11, Y5, Y5; \
	VPMINSD Y12, Y5, Y5; \
	VPSRLD  $20, y, Y4;  \
	VPAND   Y9, Y4, Y4;  \
	VPADDD  Y10, y, y;   \
	VPADDD  Y4, y, y;    \
	VPSRAD  $20, y, y;   \
	VPMAXSD Y5, y, y

TEXT ·encodeFP8AVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ values_base+24(FP), SI
	MOVQ values_len+32(FP), CX
	SPLAT(0x7fffffff, Y7)
	SPLAT(0x43e00000, Y8)         // 448
	SPLAT(1, Y9)
	SPLAT(0x7ffff-(120<<23), Y10) // just under a half, less the difference between the biases
	SPLAT(0x46800000, Y11)        // 2^14, whose last bit is worth 2^-9
	SPLAT(8, Y12)
	SPLAT(0x80808080, Y13)
	BYTES(IN_ORDER, Y14)
loop:
	EACH(LOAD)
	NARROW(Y6) // Saturating keeps the signs.
	VPAND   Y13, Y6, Y6
	EACH(FP8_MAGNITUDE)
	NARROW(Y0)
	VPOR    Y6, Y0, Y0
	VMOVDQU Y0, (DI)
	NEXT(loop, 128, 32)
	DONE

// Moved to the sign and to bits 7 to 13 of an F16, 16 codes stand for their values over 256.
// Only NaN carries into bit 14 when one is added to it, and that bit makes it an F16's NaN.
#define FP8_VALUES(i) \
	VPMOVSXBW    (16*i)(SI), Y0; \
	VPSLLW       $7, Y0, Y0;     \
	VPAND        Y8, Y0, Y0;     \
	VPADDW       Y9, Y0, Y1;     \
	VPAND        Y10, Y1, Y1;    \
	VPOR         Y1, Y0, Y0;     \
	VEXTRACTI128 $1, Y0, X1;     \
	VCVTPH2PS    X0, Y0;         \
	VCVTPH2PS    X1, Y1;         \
	VMULPS       Y11, Y0, Y0;    \
	VMULPS       Y11, Y1, Y1;    \
	VMOVUPS      Y0, (64*i)(DI); \
	VMOVUPS      Y1, (64*i+32)(DI)

TEXT ·decodeFP8AVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ codes_base+24(FP), SI
	SPLAT(0xbf80bf80, Y8)
	SPLAT(0x00800080, Y9)
	SPLAT(0x40004000, Y10)
	SPLAT(0x43800000, Y11) // 256
loop:
	FP8_VALUES(0)
	FP8_VALUES(1)
	NEXT(loop, 32, 128)
	DONE

#define NEAREST(i, y) VCVTPS2DQ (32*i)(SI), y

TEXT ·encodeInt4AVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ values_base+24(FP), SI
	MOVQ values_len+32(FP), CX
	SPLAT(0xf8f8f8f8, Y8)  // -8
	SPLAT(0x07070707, Y9)
	SPLAT(0x10011001, Y10) // the first of a pair, and 16 times the second
	BYTES(IN_ORDER, Y14)
loop:
	EACH(NEAREST)
	NARROW(Y0)
	VPMAXSB      Y8, Y0, Y0
	VPMINSB      Y9, Y0, Y0
	VPSUBB       Y8, Y0, Y0
	VPMADDUBSW   Y10, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPACKUSWB    X1, X0, X0
	VMOVDQU      X0, (DI)
	NEXT(loop, 128, 16)
	DONE

#define INT4_VALUES(i, y) \
	VPBROADCASTD (4*i)(SI), y; \
	VPSRLVD      Y8, y, y;     \
	VPAND        Y9, y, y;     \
	VPSUBD       Y10, y, y;    \
	VCVTDQ2PS    y, y;         \
	VMOVUPS      y, (32*i)(DI)

TEXT ·decodeInt4AVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ codes_base+24(FP), SI
	BYTES(0x1c1814100c080400, Y8) // where each code starts in a word
	SPLAT(15, Y9)
	SPLAT(8, Y10)
loop:
	EACH(INT4_VALUES)
	NEXT(loop, 16, 128)
	DONE
