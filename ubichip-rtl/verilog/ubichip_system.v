`include "ubichip_config.vh"

// The chip with its SRAM in block RAM, which leaves only the host's port for pins.
module ubichip_system #(
    parameter SRAM_WORDS = `CHIP_SRAM_WORDS,
    parameter LANES = `CHIP_LANES
) (
    input  wire        clock,
    input  wire        reset,
    output wire        running,

    input  wire        host_write,
    input  wire [31:0] host_address,
    input  wire [15:0] host_write_data,
    output wire [15:0] host_read_data
);
    localparam ROWS = (SRAM_WORDS + LANES - 1) / LANES;
    localparam ROW_BITS = ROWS > 1 ? $clog2(ROWS) : 1;

    wire [LANES*ROW_BITS-1:0] rows;
    wire [LANES-1:0]          write;
    wire [LANES*16-1:0]       write_data, read_data;

    ubichip #(.SRAM_WORDS(SRAM_WORDS), .LANES(LANES), .ROW_BITS(ROW_BITS)) chip (
        .clock(clock), .reset(reset), .running(running),
        .host_write(host_write), .host_address(host_address),
        .host_write_data(host_write_data), .host_read_data(host_read_data),
        .sram_rows(rows), .sram_write(write), .sram_write_data(write_data), .sram_read_data(read_data)
    );

    genvar n;
    generate
        for (n = 0; n < LANES; n = n + 1) begin : banks
            wire [31:0] row = {{32 - ROW_BITS{1'b0}}, rows[n*ROW_BITS +: ROW_BITS]};

            ubichip_ram #(.DEPTH(ROWS)) ram (
                .clock(clock), .read_address(row), .read_data(read_data[n*16 +: 16]),
                .write(write[n]), .write_address(row), .write_data(write_data[n*16 +: 16])
            );
        end
    endgenerate
endmodule
