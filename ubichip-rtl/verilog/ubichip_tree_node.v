`include "ubichip_controls.vh"

// Joins two values of the reduction tree in a cycle.
(* keep_hierarchy *)
module ubichip_tree_node #(
    parameter WIDTH = 17
) (
    input  wire             clock,
    input  wire [1:0]       join_by,
    input  wire [WIDTH-1:0] left,
    input  wire [WIDTH-1:0] right,
    output reg  [WIDTH:0]   joined
);
    // Only a sum has more than 16 bits. Nothing reads the upper bits of the other results.
    wire [WIDTH:0] sum = {left[WIDTH-1], left} + {right[WIDTH-1], right};
    wire [15:0]    a = left[15:0], b = right[15:0];

    always @(posedge clock) begin
        joined <= sum;
        case (join_by)
            `JOIN_SUM: ;
            `JOIN_MAX: joined[15:0] <= a > b ? a : b;
            `JOIN_OR:  joined[15:0] <= a | b;
            `JOIN_XOR: joined[15:0] <= a ^ b;
        endcase
    end
endmodule
