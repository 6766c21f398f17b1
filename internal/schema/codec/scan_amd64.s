#include "textflag.h"

// Sixteen bytes a step, with SSE2. The last step overlaps the one before.
TEXT ·firstBelow(SB), NOSPLIT, $0-40
	MOVQ    b_base+0(FP), SI
	MOVQ    b_len+8(FP), CX
	MOVBLZX limit+24(FP), AX
	DECL    AX
	IMULL   $0x01010101, AX
	MOVL    AX, X0
	PSHUFL  $0, X0, X0
	LEAQ    -16(CX), DX
	XORL    DI, DI

step:
	MOVOU    (SI)(DI*1), X1
	PMAXUB   X0, X1
	PCMPEQB  X0, X1
	PMOVMSKB X1, AX
	TESTL    AX, AX
	JNZ      found
	ADDQ     $16, DI
	CMPQ     DI, DX
	JLE      step
	CMPQ     DI, CX
	MOVQ     DX, DI
	JLT      step
	MOVQ     CX, ret+32(FP)
	RET

found:
	BSFL AX, AX
	ADDQ DI, AX
	MOVQ AX, ret+32(FP)
	RET
