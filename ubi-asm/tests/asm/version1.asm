; The source of version1.hw, which was built once for a chip with 3 PEs and a multiplier.
.data
plain="FFFF0001"
scratch: hidden u64[3][2]
roots: u16[3] = 3,300,65535
heard: bool[3]
squares: u32[3]
total: shared i64 = -1
.listen 2,1,0
.code
.file "squares.jubi"
.line 7
        load r1,roots
        mova r1
        mul r1
        store r0,squares
        mova r1
        mulh r1
        smov s1,4
        store r0,squares[s1]
.lines 20
        spike 0
        takemark 0
        getc r2
        save r2,h1
        store r2,heard
        sloads s2,total
        loop s2,last
        halt
last:   sstore s2,total
