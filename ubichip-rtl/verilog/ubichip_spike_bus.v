`include "ubichip_isa.vh"

// The address-event bus: it finds each event's listeners, and sets their marks.
//
// The index gives a source's first listener, and the table holds the listeners in order of source.
// Each read is begun in the cycle before its own, so an event takes a cycle and so does a listener.
module ubichip_spike_bus #(
    parameter PES = 4,
    parameter LISTENERS = 16,
    parameter SOURCES = 16
) (
    input  wire           clock,
    input  wire           execute,
    input  wire [7:0]     op,
    input  wire [31:0]    operand,
    input  wire [31:0]    address,
    input  wire [PES-1:0] active,
    output wire           busy,

    output wire           reads_marks,
    output wire [PES-1:0] marks,
    output wire [PES-1:0] pes_outside,
    output wire           sequencer_outside,

    input  wire           host_writes_index,
    input  wire           host_writes_listener,
    input  wire [31:0]    host_entry,
    input  wire [31:0]    host_data
);
    localparam ROWS = 2 * ((LISTENERS + PES - 1) / PES);
    localparam PE_BITS = $clog2(PES);
    localparam ROW_BITS = $clog2(ROWS);
    localparam ENTRY_BITS = $clog2(LISTENERS);
    localparam [PES-1:0] PE_0 = 1;

    // What this cycle is for. In an instruction's first cycle it is neither.
    reg on_event = 0, on_listener = 0;
    wire begins = !on_event && !on_listener;

    // The sequencer's event is that of PE 0.
    reg  [PES-1:0] waiting = 0;
    wire [PES-1:0] senders = !begins ? waiting : op == `OP_SPIKE ? active : op == `OP_SSPIKE ? PE_0 : 0;
    wire [PES-1:0] sender;
    wire [11:0]    sender_number;
    ubichip_lowest #(.PES(PES)) next_sender (.among(senders), .lowest(sender), .number(sender_number));
    wire [31:0] source = address + {20'd0, sender_number};

    // An entry of the index is {first listener, has any}.
    wire [ENTRY_BITS:0] indexed;
    ubichip_ram #(.WIDTH(ENTRY_BITS + 1), .DEPTH(SOURCES)) index (
        .clock(clock), .read_address(source), .read_data(indexed),
        .write(host_writes_index), .write_address(host_entry), .write_data(host_data[ENTRY_BITS:0])
    );

    // A listener is {row, PE, is its source's last}.
    reg  [ENTRY_BITS:0]         following = 0;
    wire [31:0]                 entry = {{31 - ENTRY_BITS{1'b0}}, on_event ? indexed >> 1 : following};
    wire [ROW_BITS+PE_BITS:0]   listener;
    ubichip_ram #(.WIDTH(ROW_BITS + PE_BITS + 1), .DEPTH(LISTENERS)) listeners (
        .clock(clock), .read_address(entry), .read_data(listener),
        .write(host_writes_listener), .write_address(host_entry),
        .write_data(host_data[ROW_BITS+PE_BITS:0])
    );
    wire [31:0] synapse = {{31 - ROW_BITS - PE_BITS{1'b0}}, listener} >> 1;

    reg  is_indexed = 0;
    wire listener_follows = on_event && is_indexed && indexed[0] || on_listener && !listener[0];
    wire event_follows = !listener_follows && senders != 0;

    always @(posedge clock) begin
        {on_event, on_listener} <= execute ? {event_follows, listener_follows} : 2'b00;
        if (event_follows) {waiting, is_indexed} <= {senders & ~sender, source < SOURCES};
        following <= entry[ENTRY_BITS:0] + 1'b1;
    end

    // `unmark` clears a row in each cycle but its last.
    reg  [ROW_BITS:0] cleared = 0;
    wire [31:0]       row_to_clear = {{31 - ROW_BITS{1'b0}}, cleared};
    assign sequencer_outside = op == `OP_UNMARK && operand > ROWS;
    wire unmarks = op == `OP_UNMARK && !sequencer_outside && row_to_clear != operand;
    always @(posedge clock) cleared <= execute && unmarks ? cleared + 1'b1 : 0;

    assign busy = event_follows || listener_follows || unmarks;

    wire reads = op == `OP_MARK || op == `OP_TAKEMARK;
    assign reads_marks = execute && reads && address < ROWS;
    assign pes_outside = reads && address >= ROWS ? active : 0;

    ubichip_marks #(.PES(PES), .ROWS(ROWS)) store (
        .clock(clock), .row(on_listener ? synapse >> PE_BITS : reads ? address : row_to_clear),
        .clear(execute && unmarks || reads_marks && op == `OP_TAKEMARK),
        .set(execute && on_listener), .pe(synapse & ((1 << PE_BITS) - 1)), .marks(marks)
    );

    wire unused = &host_data;
endmodule
