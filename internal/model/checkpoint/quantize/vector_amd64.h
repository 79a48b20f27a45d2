// Every loop takes 32 values a turn, as four registers of eight, and counts them down in CX.

// EACH does a step for each of the four, given its number and a register of its own.
#define EACH(step) step(0, Y0); step(1, Y1); step(2, Y2); step(3, Y3)

// NEXT moves the source SI and the destination DI on by so many bytes, and repeats while values are left.
#define NEXT(loop, read, written) ADDQ $read, SI; ADDQ $written, DI; SUBQ $32, CX; JG loop

// SPLAT fills a register with one 32-bit pattern.
#define SPLAT(bits, y) MOVL $(bits), AX; VMOVD AX, X15; VPBROADCASTD X15, y

// DONE clears the upper halves, which would slow the SSE code that Go generates.
#define DONE VZEROUPPER; RET
