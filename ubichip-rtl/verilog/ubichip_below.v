// The PEs whose numbers are below a limit.
module ubichip_below #(
    parameter PES = 4
) (
    input  wire [31:0]    limit,
    output wire [PES-1:0] below
);
    localparam BITS = $clog2(PES + 1);

    assign below = |limit[31:BITS] ? {PES{1'b1}} : ~({PES{1'b1}} << limit[BITS-1:0]);
endmodule
