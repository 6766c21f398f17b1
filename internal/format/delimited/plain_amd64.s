#include "go_asm.h"
#include "textflag.h"

// From n bytes in, 16 bytes end with n that are set.
DATA tail<>+16(SB)/8, $-1
DATA tail<>+24(SB)/8, $-1
GLOBL tail<>(SB), RODATA|NOPTR, $32

#define TWICE(name, word) \
	DATA name+0(SB)/8, $word \
	DATA name+8(SB)/8, $word \
	GLOBL name(SB), RODATA|NOPTR, $16

TWICE(zeros<>, 0x3030303030303030)
TWICE(nines<>, 0x0909090909090909)
TWICE(byTen<>, 0x010a010a010a010a)
TWICE(byHundred<>, 0x0001006400010064)
TWICE(byTenThousand<>, 0x0001271000012710)

TEXT ·readByVectors(SB), NOSPLIT, $0-48
	MOVQ    p+0(FP), R8
	MOVQ    text_base+8(FP), SI
	MOVQ    text_len+16(FP), R9
	MOVQ    at+24(FP), DX
	MOVQ    plainReader_starts(R8), DI
	MOVQ    (plainReader_starts+8)(R8), R10
	MOVQ    plainReader_stops(R8), R11
	MOVBLZX plainReader_stopSet(R8), R12    // the delimiter
	MOVQ    DX, (DI)
	MOVL    $1, BX                          // the cells

marks:
	MOVQ  DX, CX
	SHRQ  $3, CX
	LEAQ  8(CX), AX
	CMPQ  AX, (plainReader_stops+8)(R8)
	JA    unusual
	MOVL  DX, AX
	ANDL  $7, AX
	SHRXQ AX, (R11)(CX*1), AX
	MOVL  $56, CX
	BZHIQ CX, AX, AX
	JZ    nextMarks

cell:
	TZCNTQ AX, CX
	ADDQ   DX, CX
	CMPQ   CX, R9
	JAE    unusual
	CMPQ   BX, R10
	JAE    noted
	LEAQ   1(CX), R13
	MOVQ   R13, (DI)(BX*8)

noted:
	CMPB  R12, (SI)(CX*1)
	JNE   lineEnd
	INCQ  BX
	BLSRQ AX, AX
	JNZ   cell

nextMarks:
	ADDQ $56, DX
	JMP  marks

lineEnd:
	CMPB (SI)(CX*1), $'\n'
	JEQ  width
	CMPB (SI)(CX*1), $'\r'
	JNE  unusual

width:
	MOVQ plainReader_Decoder(R8), AX
	CMPQ BX, Decoder_least(AX)
	JLT  unusual
	CMPQ BX, Decoder_most(AX)
	JGT  unusual
	MOVQ CX, end+32(FP)
	MOVQ plainReader_integers(R8), R9
	LEAQ tail<>(SB), R10
	XORL BX, BX                       // the integers stored

integer:
	CMPQ BX, (plainReader_integers+8)(R8)
	JAE  done
	MOVQ integerStep_index(R9), AX
	MOVQ 8(DI)(AX*8), DX              // after the cell's delimiter
	LEAQ -2(DX), CX
	SUBQ (DI)(AX*8), CX               // its length, less one
	CMPQ CX, $16
	JAE  done
	CMPQ DX, $17
	JB   done

	VMOVDQU    -17(SI)(DX*1), X0
	VPSUBB     zeros<>(SB), X0, X0
	VPAND      1(R10)(CX*1), X0, X0
	VPSUBUSB   nines<>(SB), X0, X1
	VPTEST     X1, X1
	JNZ        done
	VPMADDUBSW byTen<>(SB), X0, X0
	VPMADDWD   byHundred<>(SB), X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   byTenThousand<>(SB), X0, X0
	VMOVQ      X0, CX
	MOVL       CX, AX
	SHRQ       $32, CX
	IMULQ      $100000000, AX
	ADDQ       CX, AX
	CMPQ       AX, integerStep_largest(R9)
	JA         done

	MOVQ integerStep_to(R9), DX
	MOVQ integerStep_size(R9), CX
	INCQ BX
	ADDQ $integerStep__size, R9
	CMPQ CX, $4
	JBE  narrow
	MOVQ AX, (DX)
	JMP  integer

narrow:
	JB   narrower
	MOVL AX, (DX)
	JMP  integer

narrower:
	MOVB AX, (DX)
	CMPQ CX, $1
	JEQ  integer
	MOVW AX, (DX)
	JMP  integer

unusual:
	MOVQ $-1, end+32(FP)
	XORL BX, BX

done:
	MOVQ BX, stored+40(FP)
	RET
