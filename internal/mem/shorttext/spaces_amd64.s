#include "textflag.h"

// Adding 0x77 makes tab to CR the five least signed bytes.
DATA spaces<>+0(SB)/8, $0x2020202020202020
DATA spaces<>+8(SB)/8, $0x2020202020202020
DATA spaces<>+16(SB)/8, $0x7777777777777777
DATA spaces<>+24(SB)/8, $0x7777777777777777
DATA spaces<>+32(SB)/8, $0x8585858585858585
DATA spaces<>+40(SB)/8, $0x8585858585858585
GLOBL spaces<>(SB), RODATA|NOPTR, $48

#define MARK(offset) \
	MOVOU    offset(SI), X0; \
	PMOVMSKB X0, CX;         \
	MOVO     X0, X1;         \
	MOVO     X5, X2;         \
	PCMPEQB  X3, X0;         \
	PADDB    X4, X1;         \
	PCMPGTB  X1, X2;         \
	POR      X2, X0;         \
	PMOVMSKB X0, DX;         \
	SHLQ     $offset, CX;    \
	SHLQ     $offset, DX;    \
	ORQ      CX, BX;         \
	ORQ      DX, AX

TEXT ·markSpaces(SB), NOSPLIT, $0-24
	MOVQ  start+0(FP), SI
	MOVOU spaces<>+0(SB), X3
	MOVOU spaces<>+16(SB), X4
	MOVOU spaces<>+32(SB), X5
	XORL  AX, AX
	XORL  BX, BX
	MARK(0)
	MARK(16)
	MARK(32)
	MARK(48)
	MOVQ  AX, spaces+8(FP)
	MOVQ  BX, wide+16(FP)
	RET
