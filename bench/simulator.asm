; The simulator's benchmark: integrate-and-fire neurons whose synapses learn, one neuron a PE.
; It mixes loads, stores, 32-bit sums, nested freezes, a multiply by a divergent loop and a reduction.

.const NEURONS = 100
.const SYNAPSES = 30
.const STEPS = 100000

.data
weight: hidden i16[NEURONS][SYNAPSES]
trace: hidden u16[NEURONS][SYNAPSES]
potential: hidden i16[NEURONS]
noise: hidden u16[NEURONS]
spikes: shared u32

.code
        index r0
        add 12345
        store r0,noise
        smov s0,STEPS
        smov s3,0

step:   load r7,noise
        mov r5,0                    ; r6:r5 sums the input
        mov r6,0
        smov s1,0
        smov s2,SYNAPSES

synapse:
        shr r7                      ; a shift register decides which inputs fire
        getc r4
        freezenc
        mova r7
        xor 0xB400
        movr r7
        unfreeze
        load r1,weight[s1]
        load r2,trace[s1]
        test r4
        freezez
        mova r5                     ; a spike adds the weight, and renews the trace
        add r1
        movr r5
        mova r6
        addc 0
        movr r6
        mov r2,2000
        else
        mov r3,r2                   ; otherwise the trace decays
        shr r3
        shr r3
        mova r2
        sub r3
        movr r2
        unfreeze
        store r2,trace[s1]
        mova r2
        cmp 1000
        freezec
        mova r1                     ; a fresh trace strengthens the synapse, up to a limit
        add 3
        cmps 600
        freezec
        mova 40
        unfreeze
        store r0,weight[s1]
        unfreeze
        sadd s1,NEURONS
        loop s2,synapse

        store r7,noise
        load r1,potential
        sar r1
        sar r1
        sar r1
        mova r7
        and 7
        movr r2
        call multiply               ; the leak keeps a random number of eighths
        mova r3
        add r5
        movr r1
        cmps 6000
        freezec
        mov r1,0
        rsum s4,1
        sadd s3,s4
        unfreeze
        store r1,potential
        loop s0,step

        sstore s3,spikes
        sstoreh s3,spikes+1
        halt

; r3 = r1 * r2
multiply:
        mov r3,0
        enter
bit:    shr r2
        freezenc
        mova r3
        add r1
        movr r3
        unfreeze
        shl r1
        test r2
        leavez 1
        jany bit
        unfreeze
        ret
