package jade.core.behaviours;

import jade.core.Agent;

/** Stands in for JADE's class. */
public abstract class Behaviour {
    protected Agent myAgent;
    private boolean started;

    public abstract void action();

    public abstract boolean done();

    public void onStart() {}

    public int onEnd() { return 0; }

    public void setAgent(Agent agent) { myAgent = agent; }

    public final void actionWrapper() {
        if (!started) onStart();
        started = true;
        action();
    }
}
