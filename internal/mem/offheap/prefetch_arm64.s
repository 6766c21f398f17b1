#include "textflag.h"

TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVD base+0(FP), R0
	MOVD offsets+8(FP), R1
	MOVD n+16(FP), R2
	MOVD last+24(FP), R3

next:
	MOVD.P 8(R1), R4
	ADD    R0, R4, R4
	PRFM   (R4), PLDL1KEEP
	ADD    R3, R4, R4
	PRFM   (R4), PLDL1KEEP
	SUB    $1, R2, R2
	CBNZ   R2, next
	RET
