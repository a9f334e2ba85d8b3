// A block RAM with one synchronous port for reading and one for writing.
//
// No user relies on what a read gives while the same word is being written.
module ubichip_ram #(
    parameter WIDTH = 16,
    parameter DEPTH = 512
) (
    input  wire             clock,
    input  wire [31:0]      read_address,
    output reg  [WIDTH-1:0] read_data,
    input  wire             write,
    input  wire [31:0]      write_address,
    input  wire [WIDTH-1:0] write_data
);
    localparam BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;

    (* no_rw_check *) reg [WIDTH-1:0] words [0:DEPTH-1];

    always @(posedge clock) begin
        read_data <= words[read_address[BITS-1:0]];
        if (write) words[write_address[BITS-1:0]] <= write_data;
    end

    // An FPGA clears its block RAM as it is configured, and this loop would only slow synthesis.
`ifndef SYNTHESIS
    integer i;
    initial for (i = 0; i < DEPTH; i = i + 1) words[i] = 0;
`endif

    wire unused = &{read_address[31:BITS], write_address[31:BITS]};
endmodule
