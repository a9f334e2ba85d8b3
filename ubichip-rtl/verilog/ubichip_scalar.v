`include "ubichip_isa.vh"

// The sequencer's sixteen registers and their arithmetic.
module ubichip_scalar (
    input  wire        clock,
    input  wire        execute,
    // The instruction ends in this cycle, and not in a fault.
    input  wire        completes,
    output wire        busy,

    input  wire [7:0]  op,
    input  wire [3:0]  leading,
    input  wire [2:0]  form,
    input  wire [3:0]  trailing,
    input  wire [31:0] constant,

    // The leading register, and the last operand as a value and as an address.
    output wire [31:0] s,
    output reg  [31:0] operand,
    output wire [31:0] address,

    input  wire [31:0] count_in_use,
    input  wire [15:0] loaded,
    input  wire        reduces,
    input  wire [31:0] reduced
);
    reg  [31:0] result;
    reg         writes;
    wire [31:0] other;

    // Two copies give two read ports.
    ubichip_file #(.WIDTH(32), .DEPTH(16)) file (
        .clock(clock), .read_index({2'd0, leading}), .read_data(s),
        .write(completes && writes), .write_index({2'd0, leading}), .write_data(result)
    );
    ubichip_file #(.WIDTH(32), .DEPTH(16)) copy (
        .clock(clock), .read_index({2'd0, trailing}), .read_data(other),
        .write(completes && writes), .write_index({2'd0, leading}), .write_data(result)
    );

    always @* case (form)
        `FORM_SEQUENCER, `FORM_LOW: operand = other;
        `FORM_HIGH:                 operand = {other[31:16], other[31:16]};
        default:                    operand = constant;
    endcase
    assign address = constant + (form == `FORM_INDEXED ? other : 0);

    // `smul` takes two bits of the operand in each cycle, from the top.
    reg  [3:0]  step = 0;
    reg  [29:0] partial = 0;
    wire [1:0]  digit = operand[{~step, 1'b0} +: 2];
    wire [31:0] product = {partial, 2'b00} + (digit[1] ? s << 1 : 0) + (digit[0] ? s : 0);
    assign busy = op == `OP_SMUL && step != 15;
    always @(posedge clock) {step, partial} <= execute && busy ? {step + 4'd1, product[29:0]} : 0;

    wire [32:0] difference = {1'b0, s} - {1'b0, operand};
    wire        is_below = difference[32];
    wire        is_less = is_below ^ s[31] ^ operand[31];
    wire [32:0] gone_right = $signed({op == `OP_SSAR && s[31], s}) >>> operand[4:0];

    always @* begin
        writes = 1;
        case (op)
            `OP_SMOV:           result = operand;
            `OP_SADD:           result = s + operand;
            `OP_SSUB:           result = difference[31:0];
            `OP_SMUL:           result = product;
            `OP_SAND:           result = s & operand;
            `OP_SOR:            result = s | operand;
            `OP_SXOR:           result = s ^ operand;
            `OP_SSHL:           result = s << operand[4:0];
            `OP_SSHR, `OP_SSAR: result = gone_right[31:0];
            `OP_SLT:            result = {31'd0, is_less};
            `OP_SLTU:           result = {31'd0, is_below};
            `OP_SMIN:           result = is_less ? s : operand;
            `OP_SMAX:           result = is_less ? operand : s;
            `OP_SUSED:          result = count_in_use;
            `OP_SLOAD:          result = {16'd0, loaded};
            `OP_SLOADS:         result = {{16{loaded[15]}}, loaded};
            `OP_SLOADH:         result = {loaded, s[15:0]};
            `OP_LOOP:           result = s - 1;
            default:            {writes, result} = {reduces, reduced};
        endcase
    end

    wire unused = gone_right[32];
endmodule
