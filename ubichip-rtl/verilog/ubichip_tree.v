`include "ubichip_isa.vh"
`include "ubichip_controls.vh"

// The reduction tree, which climbs one level in each cycle.
//
// Flipping bits on the way in and out turns each minimum and maximum into an unsigned maximum,
// and `and` into `or`. So the nodes know four operations, and a PE that takes no part gives zero.
module ubichip_tree #(
    parameter PES = 4
) (
    input  wire              clock,
    input  wire              execute,
    input  wire [7:0]        op,
    input  wire [PES-1:0]    active,
    input  wire [PES*16-1:0] words,

    output reg               reduces,
    output wire              busy,
    output wire [31:0]       result
);
    localparam [31:0] LEVELS = $clog2(PES);

    reg [1:0]  join_by;
    reg [15:0] flip;
    reg        is_signed;

    task reduce(input [1:0] joining, input [15:0] flipping, input with_sign);
        {reduces, join_by, flip, is_signed} = {1'b1, joining, flipping, with_sign};
    endtask

    always @* case (op)
        `OP_RSUM:            reduce(`JOIN_SUM, 16'h0000, 0);
        `OP_RSUMS:           reduce(`JOIN_SUM, 16'h0000, 1);
        `OP_RMIN:            reduce(`JOIN_MAX, 16'hffff, 0);
        `OP_RMINS:           reduce(`JOIN_MAX, 16'h7fff, 1);
        `OP_RMAX:            reduce(`JOIN_MAX, 16'h0000, 0);
        `OP_RMAXS:           reduce(`JOIN_MAX, 16'h8000, 1);
        `OP_RAND:            reduce(`JOIN_OR,  16'hffff, 0);
        `OP_ROR, `OP_RFIRST: reduce(`JOIN_OR,  16'h0000, 0);
        `OP_RXOR:            reduce(`JOIN_XOR, 16'h0000, 0);
        default:             {reduces, join_by, flip, is_signed} = 0;
    endcase

    wire [PES-1:0] take_part = op == `OP_RFIRST ? active & -active : active;

    reg [3:0] climbed = 0;
    assign busy = reduces && climbed != LEVELS[3:0];
    always @(posedge clock) climbed <= execute && busy ? climbed + 4'd1 : 4'd0;

    genvar level, n;
    generate
        for (level = 0; level <= LEVELS; level = level + 1) begin : levels
            for (n = 0; n << level < PES; n = n + 1) begin : nodes
                wire [16+level:0] value;

                if (level == 0) begin : leaf
                    wire [15:0] word = words[n*16 +: 16];
                    assign value = take_part[n] ? {is_signed && word[15], word ^ flip} : 17'd0;
                end else if ((2 * n + 1) << (level - 1) < PES) begin : pair
                    ubichip_tree_node #(.WIDTH(16 + level)) node (
                        .clock(clock), .join_by(join_by), .joined(value),
                        .left(levels[level-1].nodes[2*n].value),
                        .right(levels[level-1].nodes[2*n+1].value)
                    );
                end else begin : single
                    // The words stand still while the tree works, so this needs no register.
                    wire [15+level:0] only = levels[level-1].nodes[2*n].value;
                    assign value = {only[15+level], only};
                end
            end
        end
    endgenerate

    wire [16+LEVELS:0] root = levels[LEVELS].nodes[0].value;
    wire [15:0]        found = root[15:0] ^ flip;

    assign result = join_by == `JOIN_SUM ? {{15 - LEVELS{root[16+LEVELS]}}, root}
                                         : {{16{is_signed && found[15]}}, found};
endmodule
