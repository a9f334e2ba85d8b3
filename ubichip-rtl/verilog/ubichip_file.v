// A few words that are read without waiting for the clock, as an FPGA's distributed RAM is.
module ubichip_file #(
    parameter WIDTH = 16,
    parameter DEPTH = 8
) (
    input  wire             clock,
    input  wire [5:0]       read_index,
    output wire [WIDTH-1:0] read_data,
    input  wire             write,
    input  wire [5:0]       write_index,
    input  wire [WIDTH-1:0] write_data
);
    localparam BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;

    reg [WIDTH-1:0] words [0:DEPTH-1];

    assign read_data = words[read_index[BITS-1:0]];

    always @(posedge clock) if (write) words[write_index[BITS-1:0]] <= write_data;

    integer i;
    initial for (i = 0; i < DEPTH; i = i + 1) words[i] = 0;

    wire unused = &{read_index, write_index};
endmodule
