`include "ubichip_controls.vh"

// A PE's arithmetic, with the optional multiplier, barrel shifter and saturating adder.
module ubichip_alu #(
    parameter MULTIPLIER = 0,
    parameter BARREL_SHIFTER = 0,
    parameter SATURATING_ADD = 0
) (
    input  wire [3:0]  result_from,
    input  wire        negative,
    input  wire        chained,
    input  wire        is_signed,

    input  wire [15:0] accumulator,
    input  wire [15:0] word,
    input  wire        carry,
    input  wire        meets_condition,
    input  wire [11:0] number,
    input  wire [15:0] loaded,

    output reg  [15:0] result,
    output reg         carry_out
);
    wire carry_in = chained && carry;

    // With a seventeenth bit, the top of a difference is its sign, for either kind of operand.
    wire [16:0] left = {is_signed && accumulator[15], accumulator};
    wire [16:0] right = {is_signed && word[15], word};
    wire [16:0] addend = right ^ {17{negative}};
    wire [16:0] sum = left + addend + {16'd0, carry_in ^ negative};

    wire signed [31:0] product = $signed(left) * $signed(right);
    wire [15:0] rounded = product[30:15] + {15'd0, product[14]};

    // Going left is going right between two mirrors.
    function [15:0] mirrored(input [15:0] bits);
        integer i;
        for (i = 0; i < 16; i = i + 1) mirrored[i] = bits[15 - i];
    endfunction

    wire signed [16:0] unshifted = negative ? left : {1'b0, mirrored(accumulator)};
    wire [16:0] gone_right = unshifted >>> word[3:0];
    wire [15:0] shifted = negative ? gone_right[15:0] : mirrored(gone_right[15:0]);

    wire overflows = left[15] == addend[15] && sum[15] != left[15];
    wire [15:0] saturated = overflows ? {left[15], {15{!left[15]}}} : sum[15:0];

    always @* case (result_from)
        `RESULT_WORD:      result = word;
        `RESULT_SUM:       result = sum[15:0];
        `RESULT_AND:       result = accumulator & word;
        `RESULT_OR:        result = accumulator | word;
        `RESULT_XOR:       result = accumulator ^ word;
        `RESULT_LEFT:      result = {word[14:0], carry_in};
        `RESULT_RIGHT:     result = {carry_in || right[16], word[15:1]};
        `RESULT_CONDITION: result = {15'd0, meets_condition};
        `RESULT_NUMBER:    result = {4'd0, number};
        `RESULT_LOADED:    result = loaded;
        `RESULT_LOW:       result = MULTIPLIER ? product[15:0] : 0;
        `RESULT_HIGH:      result = MULTIPLIER ? product[31:16] : 0;
        `RESULT_ROUNDED:   result = MULTIPLIER ? rounded : 0;
        `RESULT_SHIFTED:   result = BARREL_SHIFTER ? shifted : 0;
        `RESULT_SATURATED: result = SATURATING_ADD ? saturated : 0;
        default:           result = 0;
    endcase

    always @* case (result_from)
        `RESULT_SUM:   carry_out = sum[16];
        `RESULT_RIGHT: carry_out = word[0];
        default:       carry_out = word[15];
    endcase

    wire unused = gone_right[16];
endmodule
