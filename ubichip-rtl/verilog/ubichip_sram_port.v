`include "ubichip_isa.vh"

// Moves rows and single words between the SRAM and the PEs, the sequencer or the host.
//
// The SRAM is LANES banks of 16 bits, and word a is in row a / LANES of bank a % LANES. Each bank
// has an address of its own, so any LANES words in a row can move at once, aligned or not.
//
//     cycle       0        1        2       ...
//     load     address  group 0  group 1            the address runs one cycle ahead
//     store             group 0  group 1
module ubichip_sram_port #(
    parameter PES = 4,
    parameter LANES = 2,
    parameter SRAM_WORDS = 512,
    parameter ROW_BITS = 8
) (
    input  wire                      clock,
    input  wire                      execute,
    input  wire [7:0]                op,
    input  wire [31:0]               address,
    output wire                      busy,

    input  wire [31:0]               count_in_use,
    input  wire [PES-1:0]            active,
    input  wire [PES*16-1:0]         words,
    output wire [PES-1:0]            takes_loaded,
    // PE p reads lane p % LANES. The sequencer and the host read lane 0.
    output wire [LANES*16-1:0]       loaded,
    output wire [PES-1:0]            pes_outside,

    input  wire [31:0]               sequencer_data,
    output wire                      sequencer_outside,

    input  wire                      host_write,
    input  wire [31:0]               host_address,
    input  wire [15:0]               host_data,

    output wire [LANES*ROW_BITS-1:0] sram_rows,
    output wire [LANES-1:0]          sram_write,
    output wire [LANES*16-1:0]       sram_write_data,
    input  wire [LANES*16-1:0]       sram_read_data
);
    localparam GROUPS = (PES + LANES - 1) / LANES;
    localparam LANE_BITS = $clog2(LANES);
    localparam BEAT_BITS = $clog2(GROUPS + 1);

    wire loads_row = op == `OP_LOAD;
    wire stores_row = op == `OP_STORE;
    wire loads_word = op == `OP_SLOAD || op == `OP_SLOADS || op == `OP_SLOADH;
    wire stores_word = op == `OP_SSTORE || op == `OP_SSTOREH;
    wire moves_row = loads_row || stores_row;
    wire moves_word = loads_word || stores_word;

    reg  [BEAT_BITS-1:0] beat = 0;
    wire [31:0]          requested = {{32 - BEAT_BITS{1'b0}}, beat} << LANE_BITS;
    wire                 transfers = execute && beat != 0;
    assign busy = moves_row && requested < count_in_use || moves_word && beat == 0;
    always @(posedge clock) beat <= execute && busy ? beat + 1'b1 : 0;

    // Addresses wrap, so the PEs that have a word are those from -address up to SRAM_WORDS - address.
    wire [31:0]    room = SRAM_WORDS - address;
    wire [PES-1:0] before_start, before_end;
    ubichip_below #(.PES(PES)) starts (.limit(address[31] ? -address : 0), .below(before_start));
    ubichip_below #(.PES(PES)) ends (.limit(room[31] ? 0 : room), .below(before_end));

    reg [PES-1:0] have_word = 0;
    always @(posedge clock) have_word <= before_end & ~before_start;

    assign pes_outside = moves_row ? active & ~have_word : 0;
    assign sequencer_outside = moves_word && !have_word[0];

    // Each lane carries a word, and whether to write it.
    reg  [BEAT_BITS-1:0] group = 0;
    wire [LANES*17-1:0]  from_pes, to_banks;
    always @(posedge clock) group <= beat;

    genvar n, g;
    generate
        for (n = 0; n < PES; n = n + 1) begin : turns
            localparam [31:0] GROUP = n / LANES;
            wire has_turn = transfers && group == GROUP[BEAT_BITS-1:0] && active[n] && have_word[n];
            assign takes_loaded[n] = has_turn && loads_row;
        end

        for (n = 0; n < LANES; n = n + 1) begin : lanes
            wire [16:0] offers [0:(1 << BEAT_BITS) - 1];
            for (g = 0; g < 1 << BEAT_BITS; g = g + 1) begin : groups
                localparam PE = g * LANES + n;
                if (PE < PES) begin : present
                    assign offers[g] = {active[PE] && have_word[PE], words[PE*16 +: 16]};
                end else begin : absent
                    assign offers[g] = 0;
                end
            end
            assign from_pes[n*17 +: 17] = offers[group];
        end
    endgenerate

    wire [15:0] from_sequencer = op == `OP_SSTOREH ? sequencer_data[31:16] : sequencer_data[15:0];
    reg  [LANES*17-1:0] outgoing;
    always @* begin
        outgoing = transfers && stores_row ? from_pes : 0;
        if (transfers && stores_word) outgoing[16:0] = {have_word[0], from_sequencer};
        if (!execute) outgoing[16:0] = {host_write && host_address < SRAM_WORDS, host_data};
    end

    wire [31:0] ahead = execute ? address + requested : host_address;
    reg  [31:0] behind = 0;
    always @(posedge clock) behind <= ahead;

    wire [31:0] first = execute && (stores_row || stores_word) ? behind : ahead;
    wire [31:0] first_bank = first & (LANES - 1);
    wire [ROW_BITS-1:0] first_row = first[LANE_BITS +: ROW_BITS];
    wire [ROW_BITS-1:0] next_row = first_row + 1'b1;

    ubichip_rotator #(.WIDTH(17), .LANES(LANES)) to_sram (
        .distance(-first[11:0]), .lanes(outgoing), .rotated(to_banks)
    );
    ubichip_rotator #(.WIDTH(16), .LANES(LANES)) from_sram (
        .distance(behind[11:0]), .lanes(sram_read_data), .rotated(loaded)
    );

    generate
        for (n = 0; n < LANES; n = n + 1) begin : banks
            assign sram_rows[n*ROW_BITS +: ROW_BITS] = n < first_bank ? next_row : first_row;
            assign {sram_write[n], sram_write_data[n*16 +: 16]} = to_banks[n*17 +: 17];
        end
    endgenerate
endmodule
