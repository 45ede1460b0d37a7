#include "textflag.h"

// Sixteen bytes each of: quote, backslash, the bit that tells square from curly, and curly brackets.
DATA patterns<>+0(SB)/8, $0x2222222222222222
DATA patterns<>+8(SB)/8, $0x2222222222222222
DATA patterns<>+16(SB)/8, $0x5c5c5c5c5c5c5c5c
DATA patterns<>+24(SB)/8, $0x5c5c5c5c5c5c5c5c
DATA patterns<>+32(SB)/8, $0x2020202020202020
DATA patterns<>+40(SB)/8, $0x2020202020202020
DATA patterns<>+48(SB)/8, $0x7b7b7b7b7b7b7b7b
DATA patterns<>+56(SB)/8, $0x7b7b7b7b7b7b7b7b
DATA patterns<>+64(SB)/8, $0x7d7d7d7d7d7d7d7d
DATA patterns<>+72(SB)/8, $0x7d7d7d7d7d7d7d7d
GLOBL patterns<>(SB), RODATA|NOPTR, $80

// MATCH sets a bit of AX for each byte of X0 to X3 that equals the pattern in X4.
#define PART(bytes, bits) MOVOU bytes, X5; PCMPEQB X4, X5; PMOVMSKB X5, bits
#define MATCH \
	PART(X0, AX); PART(X1, BX); PART(X2, CX); PART(X3, DX); \
	SHLQ $16, BX; SHLQ $32, CX; SHLQ $48, DX; \
	ORQ BX, AX; ORQ DX, CX; ORQ CX, AX

// func classify(block *[64]byte) (quotes, backslashes, opens, closes uint64)
TEXT ·classify(SB), NOSPLIT, $0-40
	MOVQ  block+0(FP), SI
	MOVOU 0(SI), X0
	MOVOU 16(SI), X1
	MOVOU 32(SI), X2
	MOVOU 48(SI), X3

	MOVOU patterns<>+0(SB), X4
	MATCH
	MOVQ  AX, quotes+8(FP)
	MOVOU patterns<>+16(SB), X4
	MATCH
	MOVQ  AX, backslashes+16(FP)

	MOVOU patterns<>+32(SB), X4
	POR   X4, X0
	POR   X4, X1
	POR   X4, X2
	POR   X4, X3
	MOVOU patterns<>+48(SB), X4
	MATCH
	MOVQ  AX, opens+24(FP)
	MOVOU patterns<>+64(SB), X4
	MATCH
	MOVQ  AX, closes+32(FP)
	RET
