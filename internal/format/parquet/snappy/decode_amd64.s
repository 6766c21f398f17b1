#include "go_asm.h"
#include "textflag.h"

#define TAG AX
#define LENGTH CX
#define OFFSET DX
#define IN SI
#define OUT DI
#define IN_LIMIT R8
#define OUT_LIMIT R9
#define OUT_START R10
#define TABLE R11
#define FROM R12
#define CREDIT R15

// func decodeShort(dst, src []byte, d, s int, table *tagTable) (nextD, nextS int)
TEXT ·decodeShort(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), OUT_START
	MOVQ dst_len+8(FP), OUT_LIMIT
	MOVQ src_base+24(FP), IN
	MOVQ src_len+32(FP), IN_LIMIT
	MOVQ d+48(FP), OUT
	MOVQ table+64(FP), TABLE
	LEAQ -const_margin(OUT_START)(OUT_LIMIT*1), OUT_LIMIT
	LEAQ -const_margin(IN)(IN_LIMIT*1), IN_LIMIT
	ADDQ OUT_START, OUT
	ADDQ s+56(FP), IN

	MOVQ $const_credit, CREDIT
	JMP  restart
	PCALIGN $32

	// Numbers of 8 bytes compress to pairs: a literal of 1 to 4 bytes, and a copy of the rest from
	// an earlier number. One store of the whole lets the next pair load it without waiting.
pair:
	MOVBLZX (IN), TAG
	MOVQ    2(IN), OFFSET
	TESTL   $0xf3, TAG
	JNE     miss
	LEAL    (TAG)(TAG*1), CX
	SHRQ    CX, OFFSET
	MOVBLZX DL, R13
	SHRL    $2, TAG
	SHRL    $8, OFFSET
	MOVL    tagTable_length(TABLE)(R13*4), LENGTH
	ANDL    tagTable_mask(TABLE)(R13*4), OFFSET
	ADDL    tagTable_base(TABLE)(R13*4), OFFSET
	ADDL    TAG, LENGTH
	CMPL    LENGTH, $8
	JAE     miss
	CMPL    OFFSET, $8
	JB      miss
	MOVQ    OUT, FROM
	SUBQ    OFFSET, FROM
	CMPQ    FROM, OUT_START
	JLT     miss
	MOVQ    (FROM), R14
	MOVQ    1(IN), BX
	LEAQ    3(IN)(TAG*1), IN
	ANDL    $3, R13
	ADDQ    R13, IN
	XORQ    R14, BX
	ANDQ    tagTable_literal(TABLE)(TAG*8), BX
	XORQ    R14, BX
	MOVQ    BX, (OUT)
	LEAQ    1(OUT)(LENGTH*1), OUT
	INCQ    CREDIT

restart:
	CMPQ IN, IN_LIMIT
	JGE  done
	CMPQ OUT, OUT_LIMIT
	JLT  pair
	JMP  done

miss:
	SUBQ    $const_missCost, CREDIT
	MOVBLZX (IN), TAG
	JMP     element
	PCALIGN $32

element:
	MOVL    tagTable_length(TABLE)(TAG*4), LENGTH
	MOVWLZX 1(IN), OFFSET
	ANDL    tagTable_mask(TABLE)(TAG*4), OFFSET
	ADDL    tagTable_base(TABLE)(TAG*4), OFFSET
	MOVQ    OUT, FROM
	SUBQ    OFFSET, FROM
	CMPQ    FROM, OUT_START
	JLT     done
	CMPL    OFFSET, LENGTH
	JB      rare

	// Load the next tag for both a literal and a copy, and then choose.
	MOVL    TAG, R13
	SHRL    $2, R13
	LEAQ    1(IN), BX
	ANDL    $3, TAG
	MOVBLZX 2(IN)(R13*1), R14
	LEAQ    2(IN)(R13*1), R13
	LEAQ    (BX)(TAG*1), IN
	MOVBLZX (BX)(TAG*1), TAG
	CMOVQEQ R14, TAG
	CMOVQEQ R13, IN
	CMOVQEQ BX, FROM

	MOVOU (FROM), X0
	MOVOU X0, (OUT)
	CMPL  LENGTH, $16
	JA    longer

copied:
	ADDQ LENGTH, OUT
	TESTQ CREDIT, CREDIT
	JGE  restart
	CMPQ OUT, OUT_LIMIT
	JGE  done
	CMPQ IN, IN_LIMIT
	JLT  element

done:
	SUBQ OUT_START, OUT
	SUBQ src_base+24(FP), IN
	MOVQ OUT, nextD+72(FP)
	MOVQ IN, nextS+80(FP)
	RET

longer:
	MOVOU 16(FROM), X0
	MOVOU 32(FROM), X1
	MOVOU 48(FROM), X2
	MOVOU X0, 16(OUT)
	MOVOU X1, 32(OUT)
	MOVOU X2, 48(OUT)
	JMP   copied

	// This is a long literal, a copy with an offset of 4 bytes, or one that overlaps itself.
rare:
	MOVL  TAG, R13
	ANDL  $3, R13
	JEQ   done
	CMPL  R13, $3
	JNE   measured
	INCL  R13
	MOVL  1(IN), OFFSET
	SHRL  $2, TAG
	LEAL  1(TAG), LENGTH
	MOVQ  OUT, FROM
	SUBQ  OFFSET, FROM
	CMPQ  FROM, OUT_START
	JLT   done

measured:
	TESTL OFFSET, OFFSET
	JEQ   done
	LEAQ  1(IN)(R13*1), IN
	ADDQ  OUT, LENGTH

	// The pattern doubles until it has 16 bytes.
double:
	CMPQ  OFFSET, $16
	JAE   repeat
	MOVOU (FROM), X0
	MOVOU X0, (OUT)
	ADDQ  OFFSET, OUT
	ADDQ  OFFSET, OFFSET
	CMPQ  OUT, LENGTH
	JLT   double
	JMP   repeated

repeat:
	MOVOU (FROM), X0
	MOVOU X0, (OUT)
	ADDQ  $16, FROM
	ADDQ  $16, OUT
	CMPQ  OUT, LENGTH
	JLT   repeat

repeated:
	MOVQ LENGTH, OUT
	JMP  restart
