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

TEXT ·readByVectors(SB), NOSPLIT, $8-64
	MOVQ    p+0(FP), R8
	MOVQ    text_base+8(FP), SI
	MOVQ    at+24(FP), R14
	MOVQ    plainReader_rowStarts(R8), DI
	MOVQ    (plainReader_starts+8)(R8), R10
	MOVQ    plainReader_stops(R8), R11
	MOVBLZX plainReader_stopSet(R8), R12    // the delimiter
	MOVQ    plainReader_Decoder(R8), AX
	MOVQ    Decoder_record(AX), AX
	MOVQ    AX, record-8(SP)
	LEAQ    tail<>(SB), R13
	XORL    R15, R15                        // the rows

row:
	MOVQ    start+48(FP), AX
	ADDQ    R14, AX
	MOVQ    AX, plainReader_offsets(R8)(R15*8)
	CMPQ    R15, plainReader_batch(R8)
	JGE     done
	CMPQ    R14, end+32(FP)
	JGE     done
	MOVBLZX (SI)(R14*1), AX
	CMPB    plainReader_careful(R8)(AX*1), $0
	JNE     done
	MOVQ    R14, DX
	MOVQ    DX, (DI)
	MOVL    $1, BX                            // the cells

marks:
	MOVQ  DX, CX
	SHRQ  $3, CX
	MOVL  DX, AX
	ANDL  $7, AX
	SHRXQ AX, (R11)(CX*1), AX
	MOVL  $56, CX
	BZHIQ CX, AX, AX
	JZ    nextMarks

cell:
	TZCNTQ AX, CX
	LEAQ   1(DX)(CX*1), R14 // after the stop
	CMPQ   BX, R10
	JAE    noted
	MOVQ   R14, (DI)(BX*8)

noted:
	CMPB  R12, -1(SI)(R14*1)
	JNE   lineEnd
	INCQ  BX
	BLSRQ AX, AX
	JNZ   cell

nextMarks:
	ADDQ $56, DX
	JMP  marks

lineEnd:
	CMPB -1(SI)(R14*1), $'\n'
	JEQ  width
	INCQ R14
	CMPW -2(SI)(R14*1), $0x0a0d
	JNE  done

width:
	MOVQ plainReader_Decoder(R8), AX
	CMPQ BX, Decoder_least(AX)
	JLT  done
	CMPQ BX, Decoder_most(AX)
	JGT  done
	MOVQ R14, CX
	SUBQ (DI), CX
	CMPQ CX, longest+40(FP)
	JGT  done
	MOVQ plainReader_integers(R8), R9
	XORL BX, BX                       // the integers stored

integer:
	CMPQ BX, (plainReader_integers+8)(R8)
	JAE  nextRow
	MOVQ integerStep_index(R9), AX
	MOVQ 8(DI)(AX*8), DX              // after the cell's delimiter
	LEAQ -2(DX), CX
	SUBQ (DI)(AX*8), CX               // its length, less one
	CMPQ CX, $16
	JAE  nextRow
	CMPQ DX, $17
	JB   nextRow

	VMOVDQU    -17(SI)(DX*1), X0
	VPSUBB     zeros<>(SB), X0, X0
	VPAND      1(R13)(CX*1), X0, X0
	VPSUBUSB   nines<>(SB), X0, X1
	VPTEST     X1, X1
	JNZ        nextRow
	VPMADDUBSW byTen<>(SB), X0, X0
	VPMADDWD   byHundred<>(SB), X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   byTenThousand<>(SB), X0, X0
	VPEXTRD    $1, X0, AX
	CMPQ       CX, $8
	JB         store
	VMOVD      X0, CX
	IMULQ      $100000000, CX
	ADDQ       CX, AX

store:
	CMPQ AX, integerStep_largest(R9)
	JA   nextRow
	MOVQ integerStep_offset(R9), DX
	ADDQ record-8(SP), DX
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

nextRow:
	MOVQ BX, plainReader_stored(R8)(R15*8)
	INCQ R15
	LEAQ (DI)(R10*8), DI
	MOVQ plainReader_recordSize(R8), AX
	ADDQ AX, record-8(SP)
	JMP  row

done:
	MOVQ R15, rows+56(FP)
	RET
