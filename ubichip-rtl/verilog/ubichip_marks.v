// The spike marks: one RAM, with a bit in each row for every PE.
//
// A row is read in the cycle that asks for it, and is shown, changed and written back in the next.
module ubichip_marks #(
    parameter PES = 4,
    parameter ROWS = 8
) (
    input  wire           clock,
    input  wire [31:0]    row,
    input  wire           clear,
    input  wire           set,
    input  wire [31:0]    pe,
    output wire [PES-1:0] marks
);
    localparam [31:0] ROW_MASK = (1 << $clog2(ROWS)) - 1;
    localparam [PES-1:0] PE_0 = 1;

    reg        clearing = 0, setting = 0;
    reg [31:0] open_row = 0, open_pe = 0;
    always @(posedge clock) {clearing, setting, open_row, open_pe} <= {clear, set, row & ROW_MASK, pe};

    wire           writes = clearing || setting;
    wire [PES-1:0] changed = clearing ? 0 : marks | PE_0 << open_pe;
    wire [PES-1:0] stored;

    ubichip_ram #(.WIDTH(PES), .DEPTH(ROWS)) ram (
        .clock(clock), .read_address(row), .read_data(stored),
        .write(writes), .write_address(open_row), .write_data(changed)
    );

    // A row that is read while it is being written comes from here instead.
    reg           is_fresh = 0;
    reg [PES-1:0] fresh;
    always @(posedge clock) {is_fresh, fresh} <= {writes && open_row == (row & ROW_MASK), changed};

    assign marks = is_fresh ? fresh : stored;
endmodule
