#include "textflag.h"

// MARK leaves in AX the marks of the 32 bytes in Y5.
#define MARK \
	VPMINUB   Y5, Y4, Y6 \
	VPCMPEQB  Y5, Y6, Y6 \
	VPCMPEQB  Y5, Y0, Y7 \
	VPCMPEQB  Y5, Y1, Y8 \
	VPCMPEQB  Y5, Y2, Y9 \
	VPCMPEQB  Y5, Y3, Y5 \
	VPOR      Y6, Y7, Y6 \
	VPOR      Y8, Y9, Y8 \
	VPOR      Y5, Y6, Y6 \
	VPOR      Y6, Y8, Y6 \
	VPMOVMSKB Y6, AX

TEXT ·markByAVX2(SB), NOSPLIT, $0-32
	MOVQ         marks+0(FP), DI
	MOVQ         text_base+8(FP), SI
	MOVQ         text_len+16(FP), CX
	MOVQ         set+24(FP), AX
	VPBROADCASTB 0(AX), Y0
	VPBROADCASTB 1(AX), Y1
	VPBROADCASTB 2(AX), Y2
	VPBROADCASTB 3(AX), Y3
	VPBROADCASTB 4(AX), Y4

whole:
	VMOVDQU (SI), Y5
	MARK
	MOVL    AX, (DI)
	ADDQ    $32, SI
	ADDQ    $4, DI
	SUBQ    $32, CX
	CMPQ    CX, $32
	JAE     whole

	// The rest is the end of the last 32 bytes.
	VMOVDQU -32(SI)(CX*1), Y5
	MARK
	SHLQ    CX, AX
	SHRQ    $32, AX
	MOVL    AX, (DI)
	VZEROUPPER
	RET
