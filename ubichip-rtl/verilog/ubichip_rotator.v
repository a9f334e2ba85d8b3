// Moves each lane of a bus down by `distance` lanes, round the end. LANES is a power of two.
module ubichip_rotator #(
    parameter WIDTH = 16,
    parameter LANES = 2
) (
    input  wire [11:0]            distance,
    input  wire [LANES*WIDTH-1:0] lanes,
    output reg  [LANES*WIDTH-1:0] rotated
);
    integer stage;
    always @* begin
        rotated = lanes;
        for (stage = 0; stage < $clog2(LANES); stage = stage + 1)
            if (distance[stage])
                rotated = rotated >> (WIDTH << stage) | rotated << (LANES * WIDTH - (WIDTH << stage));
    end
endmodule
