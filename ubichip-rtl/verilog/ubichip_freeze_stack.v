`include "ubichip_isa.vh"

// The freeze stack: which PEs are in use, and how many levels are open.
//
// Nothing is pushed. A frozen PE remembers its level, and wakes when that one closes.
module ubichip_freeze_stack #(
    parameter PES = 4,
    parameter FREEZE_DEPTH = 8,
    parameter LEVEL_BITS = 4
) (
    input  wire                  clock,
    // A launch uses the first `host_pes` PEs; going on after a fault switches the others off.
    input  wire                  start,
    input  wire                  resume,
    input  wire [15:0]           host_pes,

    input  wire                  execute,
    input  wire [7:0]            op,
    input  wire [31:0]           operand,
    output wire                  overflows,
    output wire                  underflows,

    output reg  [31:0]           count_in_use = 0,
    output reg  [PES-1:0]        in_use = 0,

    // To every PE.
    output wire [LEVEL_BITS-1:0] level,
    output wire                  freezes,
    output wire                  wakes,
    output wire                  wakes_all,
    output wire                  gets_active,
    output wire                  sets_active
);
    localparam [31:0] DEEPEST = FREEZE_DEPTH;
    localparam [31:0] COUNT_MASK = (1 << $clog2(PES + 1)) - 1;

    reg opens, leaves;
    always @* case (op)
        `OP_ENTER, `OP_FREEZEC, `OP_FREEZENC, `OP_FREEZEZ, `OP_FREEZENZ: {opens, leaves} = 2'b10;
        `OP_LEAVE, `OP_LEAVEC, `OP_LEAVENC, `OP_LEAVEZ, `OP_LEAVENZ:     {opens, leaves} = 2'b01;
        default:                                                         {opens, leaves} = 2'b00;
    endcase
    wire flips = op == `OP_ELSE;
    wire closes = op == `OP_UNFREEZE;

    reg  [LEVEL_BITS-1:0] depth = 0;
    wire [LEVEL_BITS-1:0] levels_left = operand[LEVEL_BITS-1:0];

    assign overflows = opens && depth == DEEPEST[LEVEL_BITS-1:0];
    assign underflows = leaves && levels_left > depth || (flips || closes) && depth == 0;
    wire proceeds = execute && !overflows && !underflows;

    assign level = opens ? depth + 1'b1 : leaves ? depth - levels_left + 1'b1 : depth;
    assign freezes = proceeds && (opens || leaves || flips);
    assign wakes = proceeds && (flips || closes);
    assign wakes_all = start || execute && op == `OP_USE;
    assign gets_active = execute && op == `OP_GETACTIVE;
    assign sets_active = execute && op == `OP_SETACTIVE;

    always @(posedge clock)
        if (wakes_all) depth <= 0;
        else if (proceeds && opens) depth <= depth + 1'b1;
        else if (proceeds && closes) depth <= depth - 1'b1;

    wire [31:0]    wanted = execute ? operand : {16'd0, host_pes};
    wire [PES-1:0] first_wanted;
    ubichip_below #(.PES(PES)) first (.limit(wanted), .below(first_wanted));

    reg [PES-1:0] switched_on = 0;
    always @(posedge clock) begin
        if (wakes_all) count_in_use <= (wanted < PES ? wanted : PES) & COUNT_MASK;

        if (start) {switched_on, in_use} <= {{PES{1'b1}}, first_wanted};
        else if (resume) {switched_on, in_use} <= {switched_on & first_wanted, in_use & first_wanted};
        else if (wakes_all) in_use <= switched_on & first_wanted;
    end
endmodule
