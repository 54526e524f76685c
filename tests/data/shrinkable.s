# Two containers with their wrappers, as nvcc lays them out. The images are only filler.
.macro image sm, size
  .short 2, 0x101
  .long 64
  .quad \size, 0
  .long 0, \sm
  .quad 0, 0x11, 0, 0
  .fill \size, 1, \sm
.endm
.macro module name, section, version
  .section \section, "a"
  .balign 8
\name: .quad 0x00100001ba55ed50, 2 * 64 + 4200 + 64
  image 80, 4200
  image 90, 64
  .section .nvFatBinSegment, "aw"
  .long 0x466243b1, \version
  .quad \name, 0
.endm
module input, __nv_relfatbin, 1
module linked, .nv_fatbin, 2
.text
.globl first, second, third, fourth, fifth
first: second: third: fourth: fifth:
  .cfi_startproc
  ret
  .cfi_endproc
.section .note.GNU-stack, ""
