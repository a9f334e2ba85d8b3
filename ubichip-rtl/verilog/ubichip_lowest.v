// The lowest of some PEs, as a mask and as a number. Both are zero if there is none.
module ubichip_lowest #(
    parameter PES = 4
) (
    input  wire [PES-1:0] among,
    output wire [PES-1:0] lowest,
    output wire [11:0]    number
);
    function [PES-1:0] numbers_with_bit(input integer position);
        integer pe;
        for (pe = 0; pe < PES; pe = pe + 1) numbers_with_bit[pe] = (pe >> position) % 2 == 1;
    endfunction

    assign lowest = among & -among;

    genvar position;
    generate
        for (position = 0; position < 12; position = position + 1) begin : encode
            localparam [PES-1:0] MASK = numbers_with_bit(position);
            assign number[position] = |(lowest & MASK);
        end
    endgenerate
endmodule
