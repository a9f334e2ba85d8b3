`include "ubichip_isa.vh"

// The host's view of the chip: an address space of 16-bit words, one in each cycle.
//
// A read gives its word in the next cycle. While a launch runs writes are ignored, and only the
// control words can be read. A wider entry is written from its lowest word up.
module ubichip_host_port #(
    parameter PES = 4
) (
    input  wire              clock,
    input  wire              running,

    input  wire              host_write,
    input  wire [31:0]       host_address,
    input  wire [15:0]       host_write_data,
    output wire [15:0]       host_read_data,

    output wire              start,
    output wire              resume,
    output reg  [31:0]       code_length = 0,

    // The address within its space, and the latest four words written, with this one on top.
    output wire [31:0]       offset,
    output wire [63:0]       gathered,
    output wire              writes_sram,
    output wire              writes_code,
    output wire              writes_listener,
    output wire              writes_index,

    input  wire [15:0]       from_sram,
    input  wire [PES*16-1:0] from_pes,
    input  wire [31:0]       from_sequencer,
    input  wire [3:0]        fault_kind,
    input  wire [15:0]       fault_pe,
    input  wire [31:0]       fault_code,
    input  wire [31:0]       fault_place
);
    wire [2:0] space = host_address[31:29];
    wire [3:0] control = host_address[3:0];
    wire       writes = host_write && !running;
    wire       writes_control = writes && space == `SPACE_CONTROL;

    assign offset = {3'd0, host_address[28:0]};
    assign writes_sram = writes && space == `SPACE_SRAM;
    assign writes_code = writes && space == `SPACE_CODE && offset[1:0] == 3;
    assign writes_listener = writes && space == `SPACE_LISTENERS && offset[0];
    assign writes_index = writes && space == `SPACE_INDEX && offset[0];
    assign start = writes_control && control == `CONTROL_START;
    assign resume = writes_control && control == `CONTROL_RESUME && fault_kind == `FAULT_RAISED;

    reg [47:0] earlier = 0;
    reg [63:0] cycles = 0;
    assign gathered = {host_write_data, earlier};

    always @(posedge clock) begin
        if (writes) earlier <= gathered[63:16];
        if (writes_control && control == `CONTROL_LENGTH + 4'd1) code_length <= gathered[63:32];
        if (start) cycles <= 0;
        else if (running) cycles <= cycles + 1;
    end

    reg [15:0] from_control;
    always @* case (control)
        `CONTROL_FAULT:              from_control = {12'd0, fault_kind};
        `CONTROL_FAULT_PE:           from_control = fault_pe;
        `CONTROL_FAULT_CODE:         from_control = fault_code[15:0];
        `CONTROL_FAULT_CODE + 4'd1:  from_control = fault_code[31:16];
        `CONTROL_FAULT_PLACE:        from_control = fault_place[15:0];
        `CONTROL_FAULT_PLACE + 4'd1: from_control = fault_place[31:16];
        `CONTROL_CYCLES:             from_control = cycles[15:0];
        `CONTROL_CYCLES + 4'd1:      from_control = cycles[31:16];
        `CONTROL_CYCLES + 4'd2:      from_control = cycles[47:32];
        `CONTROL_CYCLES + 4'd3:      from_control = cycles[63:48];
        default:                     from_control = 0;
    endcase

    // Each PE has 128 addresses: its registers, and then its shadow registers.
    localparam PE_BITS = PES > 1 ? $clog2(PES) : 1;
    wire [15:0] pe_words [0:PES-1];
    genvar n;
    generate
        for (n = 0; n < PES; n = n + 1) begin : pes
            assign pe_words[n] = from_pes[n*16 +: 16];
        end
    endgenerate

    reg [15:0] answer = 0;
    reg        sram_answers = 0;
    always @(posedge clock) begin
        sram_answers <= space == `SPACE_SRAM;
        case (space)
            `SPACE_PES:       answer <= pe_words[offset[7 +: PE_BITS]];
            `SPACE_SEQUENCER: answer <= offset[0] ? from_sequencer[31:16] : from_sequencer[15:0];
            default:          answer <= from_control;
        endcase
    end
    assign host_read_data = sram_answers ? from_sram : answer;
endmodule
