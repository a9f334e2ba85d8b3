; `synapses.ubi` by hand. A trace is never negative, and the inputs are summed as levels and
; multiplied once. Another program may have left marks, so they are cleared first.
.data
fired: shared bool[4] = 1,0,0,1
source: i16[4][6] = 1,2,3,1,2,3, 0,2,3,3,2,0, 0,1,3,1,1,0, 0,1,2,2,1,0
excitatory: bool[4] = 1,1,1,0
ownTrace: i16[4] = 0,16384,900,5000
level: i16[4][6] = 2,4,-1,1,0,-1, 1,2,-1,-1,4,2, 2,2,-1,0,1,4, 1,1,1,1,1,1
learning: i16[4][6] = 20000,10240,10240,300,10240,10240, 100,10240,10240,10240,20480,7000,
        10240,0,10240,10240,9000,12000, 10240,10240,10240,10240,10240,10240
trace: i16[4][6] = 16384,9000,0,20,0,0, 40,12000,0,0,3,16384, 0,700,0,0,5000,81, 0,0,0,0,0,0
input: i32[4]
forgetting: bool = 0
.listen 0,1,0,1,5,2,0,2,5,3,0,3,5
.listen 1,0,0,0,3,2,1,2,3,2,4,3,1,3,4
.listen 2,0,1,0,4,1,1,1,4,3,2,3,3
.listen 3,0,2,0,5,1,2,1,3,2,2
.code
        sload s3,forgetting
        unmark 6
        load r6,fired
        test r6
        freezez
        spike 0
        mov r6,-1               ; all ones where this neuron has fired
        unfreeze
        load r0,ownTrace
        shr r0
        shr r0
        shr r0
        addc 0                  ; the last bit to leave rounds it
        movr r5
        load r0,excitatory
        sub 1
        shr r0
        movr r7                 ; the greatest level that does not learn: 0, or 32767
        mov r4,0                ; the sum of the levels that a spike reaches
        smov s1,-24
        smov s2,0
next:   load r1,level+24[s1]
        mova r7
        cmps r1
        freezenc
        jnone sum
        load r2,learning+24[s1]
        load r3,trace+24[s1]
        jz s3,learn
        mova 8191               ; 32768 - 256 + 64 + 2 parts
        add r2
        shr r0
        shr r0
        shr r0
        shr r0
        shr r0
        add r2
        shr r0
        shr r0
        sub r2
        sar r0
        sar r0
        sar r0
        sar r0
        sar r0
        sar r0
        sar r0
        add r2
        movr r2
learn:  mova r3
        and r6
        shr r0
        shr r0
        shr r0
        addc r2
        mark 0[s2]
        freezenc
        sub r5
        unfreeze
        cmp 20481               ; without a sign, a negative one is above this too
        freezec
        jnone keep
        test r0
        freezenc
        shr r1
        else
        shl r1
        mova r1
        cmp 4
        leavec 1
        mov r1,4
        unfreeze
        store r1,level+24[s1]
        mova 10240
keep:   unfreeze
        store r0,learning+24[s1]
        mova 16384
        mark 0[s2]
        freezec
        mova 16383              ; what is left is 32768 - 1024 + 256 - 32 - 8 - 1 parts
        sub r3
        sar r0
        sar r0
        sar r0
        sub r3
        sar r0
        sar r0
        sub r3
        sar r0
        sar r0
        sar r0
        add r3
        sar r0
        sar r0
        sub r3
        sar r0
        sar r0
        sar r0
        sar r0
        sar r0
        add r3
        unfreeze
        store r0,trace+24[s1]
sum:    unfreeze
        mark 0[s2]
        freezenc
        jnone skip
        mova r1
        test r0
        freezenc
        mova 32004              ; 215 times this is -420 in a word
        unfreeze
        add r4
        movr r4
skip:   unfreeze
        sadd s2,1
        sadd s1,4
        jnz s1,next
        mova r4                 ; times 256 - 32 - 8 - 1
        shl r0
        shl r0
        shl r0
        sub r4
        shl r0
        shl r0
        sub r4
        shl r0
        shl r0
        shl r0
        sub r4
        store r0,input
        test r0
        subc r0
        store r0,input+4
