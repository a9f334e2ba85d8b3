; `checksum.ubi` by hand. A byte is worked off in the accumulator, where each shift's carry
; decides whether the polynomial is added.
.data
packet: i16[2][18] = 49,50,51,52,53,54,55,56,57,-128,127,0,-1,17,-90,3,64,-7,
        -3,99,0,0,21,-44,120,8,-61,5,77,-100,31,2,-19,111,-2,46
crc: u16[2] = 0,65535
.code
        load r1,crc
        smov s1,-36             ; the pointer ends at zero, so it counts the rounds too
byte:   load r0,packet+36[s1]
        and 255
        xor r1
        shr r0
        freezenc
        xor 0xa001
        unfreeze
        shr r0
        freezenc
        xor 0xa001
        unfreeze
        shr r0
        freezenc
        xor 0xa001
        unfreeze
        shr r0
        freezenc
        xor 0xa001
        unfreeze
        shr r0
        freezenc
        xor 0xa001
        unfreeze
        shr r0
        freezenc
        xor 0xa001
        unfreeze
        shr r0
        freezenc
        xor 0xa001
        unfreeze
        shr r0
        freezenc
        xor 0xa001
        unfreeze
        movr r1
        sadd s1,2
        jnz s1,byte
        store r1,crc
