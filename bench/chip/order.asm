; `order.ubi` by hand. The greatest so far rides in the accumulator. The other number has a copy in
; a shadow, so that one `swap` is the whole exchange.
.data
list: i16[4][4] = 4,3,2,1, -32768,32767,0,-1, 7,7,-9,8, 1,2,3,4
.code
        load r0,list
        load r1,list+4
        save r1,h1
        cmps r1
        freezenc
        swap r0,h1
        unfreeze
        load r1,list+8
        save r1,h2
        cmps r1
        freezenc
        swap r0,h2
        unfreeze
        load r1,list+12
        save r1,h3
        cmps r1
        freezenc
        swap r0,h3
        unfreeze
        store r0,list+12
        restore r0,h1
        restore r1,h2
        cmps r1
        freezenc
        swap r0,h2
        unfreeze
        restore r1,h3
        cmps r1
        freezenc
        swap r0,h3
        unfreeze
        store r0,list+8
        restore r0,h2
        restore r1,h3
        cmps r1
        freezenc
        swap r0,h3
        unfreeze
        store r0,list+4
        restore r0,h3
        store r0,list
