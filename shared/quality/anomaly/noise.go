package anomaly

const (
	// marginDeviations is the width of a range on each side, and coreDeviations the least to which a spike cuts it.
	marginDeviations = 4.5
	coreDeviations   = 3
	// enoughForTail is how many errors it takes to see how long their tail is.
	enoughForTail = 200
	// tailSteps is how often the step from the errors' upper quartile to their 95th percentile is taken again.
	tailSteps = 5
)

// noise is how far points lie from their forecasts, on the compressed scale.
type noise struct {
	deviation float64
	doubt     float64 // stretches the margins while the deviation rests on few points
	bias      float64 // the median error, which is how far forecasts lag behind a trend
	tail      float64 // how far above bursts reach
	own       bool    // the time has a spread of its own, and the model's errors say nothing of it
}

func (m *model) noise(f forecast) noise {
	known := len(m.errors.sorted)
	n := noise{deviation: m.deviation(), bias: m.errors.quantile(0.5)}
	if known >= enoughForTail {
		n.tail = m.errors.quantile(0.95) + tailSteps*(m.errors.quantile(0.95)-m.errors.quantile(0.75))
	}
	// A time's own spread is believed only where it is far above the rest, as for a batch on top of a steady flow.
	own := (quantile(f.peers, 0.75) - quantile(f.peers, 0.25)) / 1.35
	if len(f.peers) >= 5 && own > 4*n.deviation {
		n.deviation = own
		n.own = true
		known = len(f.peers)
	}
	n.doubt = 1 + 8/float64(max(1, known))
	return n
}

// below and above are the margins around a forecast. core is the one above, were there no bursts.
func (n noise) below() float64 { return marginDeviations*n.doubt*n.deviation + max(0, -n.bias) }
func (n noise) above() float64 {
	return max(marginDeviations*n.doubt*n.deviation+max(0, n.bias), n.tail)
}
func (n noise) core() float64 { return coreDeviations*n.doubt*n.deviation + max(0, n.bias) }
