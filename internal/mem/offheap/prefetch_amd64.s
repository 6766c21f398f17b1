#include "textflag.h"

TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), AX
	MOVQ offsets+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ last+24(FP), DX

next:
	MOVQ (SI), BX
	ADDQ AX, BX
	LEAQ (BX)(DX*1), DI

line:
	PREFETCHT0 (BX)
	ADDQ $64, BX
	CMPQ BX, DI
	JCS  line
	PREFETCHT0 (DI)
	ADDQ $8, SI
	DECQ CX
	JNZ  next
	RET
