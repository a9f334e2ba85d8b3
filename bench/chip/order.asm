; `order.ubi` by hand. One number of each exchange is in a shadow, so that a `swap` is all it takes.
; The freeze leaves there whichever of the two the next exchange needs.
.data
list: i16[4][4] = 4,3,2,1, -32768,32767,0,-1, 7,7,-9,8, 1,2,3,4
.code
        load r0,list
        save r0,h0
        load r1,list+4
        cmps r1
        freezenc
        swap r1,h0              ; r1 <= h0
        unfreeze
        load r2,list+8
        restore r0,h0
        cmps r2
        freezec
        swap r2,h0              ; h0 <= r2
        unfreeze
        load r0,list+12         ; the last is in its place unless it is the less
        cmps r2
        freezenc
        store r2,list+12
        movr r2
        unfreeze
        restore r0,h0
        cmps r1
        freezenc
        swap r1,h0              ; r1 <= h0
        unfreeze
        restore r0,h0
        cmps r2
        freezec
        swap r2,h0              ; h0 <= r2
        unfreeze
        store r2,list+8
        restore r0,h0
        cmps r1
        freezenc
        swap r1,h0              ; r1 <= h0
        unfreeze
        store r1,list
        restore r0,h0
        store r0,list+4
