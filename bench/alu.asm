; The simulator's benchmark of arithmetic alone: each PE steps a 32-bit shift register, adds it to a
; 32-bit sum, and keeps the greatest low word. Nothing in the loop touches the SRAM.

.const ROUNDS = 5000000

.data
sum: hidden u32[100]
checksum: shared u16

.code
        index r0
        add 1
        movr r1                     ; r2:r1 is the shift register, and r4:r3 the sum
        smov s0,ROUNDS

round:  shr r2
        shrc r1
        subc r0                     ; all ones if a bit has left
        and 0xA300
        xor r2
        movr r2
        mova r3
        add r1
        movr r3
        mova r4
        addc r2
        movr r4
        mova r3
        cmp r5
        freezec
        movr r5
        unfreeze
        xor r6
        sub 77
        movr r6
        shl r6
        loop s0,round

        store r3,sum
        store r4,sum+100
        mova r4
        xor r5
        xor r6
        rxor s1,r0
        sstore s1,checksum
