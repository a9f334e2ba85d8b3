// The codes in which the decoder tells every PE what to do.
`ifndef UBICHIP_CONTROLS
`define UBICHIP_CONTROLS

// Where a PE's word comes from.
`define WORD_BROADCAST 2'd0
`define WORD_REGISTER  2'd1
`define WORD_SHADOW    2'd2

// What its result is.
`define RESULT_WORD      4'd0
`define RESULT_SUM       4'd1
`define RESULT_AND       4'd2
`define RESULT_OR        4'd3
`define RESULT_XOR       4'd4
`define RESULT_LEFT      4'd5
`define RESULT_RIGHT     4'd6
`define RESULT_CONDITION 4'd7
`define RESULT_NUMBER    4'd8
`define RESULT_LOADED    4'd9
`define RESULT_LOW       4'd10
`define RESULT_HIGH      4'd11
`define RESULT_ROUNDED   4'd12
`define RESULT_SHIFTED   4'd13
`define RESULT_SATURATED 4'd14

// Which PEs meet the condition: a truth table, indexed by {C, Z}.
`define WHEN_NEVER  4'b0000
`define WHEN_C      4'b1100
`define WHEN_NC     4'b0011
`define WHEN_Z      4'b1010
`define WHEN_NZ     4'b0101
`define WHEN_ALWAYS 4'b1111

// How the reduction tree joins two values.
`define JOIN_SUM 2'd0
`define JOIN_MAX 2'd1
`define JOIN_OR  2'd2
`define JOIN_XOR 2'd3

`endif
