; `synapses.ubi` by hand. A trace is never negative, and the inputs are summed as levels and
; multiplied once.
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
        mova 0
        sub r6
        movr r6                 ; all ones where this neuron has fired
        freezez
        spike 0
        unfreeze
        load r0,ownTrace
        add 4
        shr r0
        shr r0
        shr r0
        save r0,h0
        load r0,excitatory
        sub 1
        shr r0
        or 1
        movr r7                 ; the least level that learns: 1, or 32767
        mov r4,0                ; the sum of the levels that a spike reaches
        mov r5,0                ; how many of those are inhibitory
        smov s1,-24
        smov s2,0
next:   load r0,level+24[s1]
        movr r1
        cmps r7
        freezec
        jnone sum
        load r2,learning+24[s1]
        load r3,trace+24[s1]
        mova r3
        and r6
        add 4
        shr r0
        shr r0
        shr r0
        add r2
        jnz s3,forget
learn:  mark 0[s2]
        freezenc
        swap r1,h0
        sub r1
        swap r1,h0
        unfreeze
        cmp 20481
        freezec
        jnone keep
        test r0
        mova r1
        freezenc
        shr r0
        else
        shl r0
        cmp 4
        freezec
        mova 4
        unfreeze
        unfreeze
        store r0,level+24[s1]
        movr r1
        mova 10240
keep:   unfreeze
        store r0,learning+24[s1]
        mova 16384              ; the trace times 809, from the lowest bit up
        add r3
        shr r0
        shr r0
        shr r0
        add r3
        shr r0
        shr r0
        add r3
        shr r0
        shr r0
        shr r0
        add r3
        shr r0
        add r3
        shr r0
        shr r0
        shr r0
        shr r0
        shr r0
        shr r0
        movr r2
        mova r3
        sub r2
        mark 0[s2]
        freezenc
        mova 16384
        unfreeze
        store r0,trace+24[s1]
sum:    unfreeze
        mark 0[s2]
        freezenc
        mova r4
        add r1
        movr r4
        test r1
        mova r5
        addc 0
        movr r5
        unfreeze
        sadd s2,1
        sadd s1,4
        jnz s1,next
        mova r4                 ; 215 * levels - 205 * inhibitory = 205 * (levels - inhibitory) + 10 * levels
        sub r5
        movr r1
        shl r0
        add r1
        shl r0
        shl r0
        shl r0
        add r1
        add r4
        shl r0
        add r1
        shl r0
        add r4
        shl r0
        add r1
        store r0,input
        test r0
        subc r0
        store r0,input+4
        halt
forget: save r0,h1
        mova 8192               ; the learning variable times 190
        add r2
        shr r0
        add r2
        shrc r0
        add r2
        shrc r0
        add r2
        shrc r0
        add r2
        shrc r0
        shr r0
        add r2
        shr r0
        shr r0
        shr r0
        shr r0
        shr r0
        shr r0
        shr r0
        shr r0
        xor -1
        save r1,h2
        restore r1,h1
        add r1
        add 1
        restore r1,h2
        jump learn
