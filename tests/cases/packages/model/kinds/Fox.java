package model.kinds;

public final class Fox extends model.Animal {
    public Fox() {
        super(1);
        energy++;
    }

    @Override protected String kind() { return "fox"; }

    String home() { return "den"; }
}
