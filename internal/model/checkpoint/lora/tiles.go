package lora

// tileWidth is how many sums fit in a processor's vector registers.
const tileWidth = 64

// tiles is the right side of a product, cut into strips that each stay in the nearest cache.
type tiles struct {
	values      []float32 // strip by strip, each of rank rows
	rank, width int64     // the width is padded to whole strips
}

func newTiles(matrix []float32, rank int64) *tiles {
	columns := int64(len(matrix)) / rank
	t := &tiles{rank: rank, width: (columns + tileWidth - 1) / tileWidth * tileWidth}
	t.values = make([]float32, rank*t.width)
	for k := range rank {
		row := matrix[k*columns:][:columns]
		for at := int64(0); at < columns; at += tileWidth {
			copy(t.values[at*rank+k*tileWidth:][:tileWidth], row[at:])
		}
	}
	return t
}

// multiply fills dst, whose rows are t.width long, with scale·left·t.
func (t *tiles) multiply(dst, left []float32, scale float32) {
	rows := int64(len(left)) / t.rank
	for at := int64(0); at < t.width; at += tileWidth {
		strip := t.values[at*t.rank:][:t.rank*tileWidth]
		for i := range rows {
			combine((*[tileWidth]float32)(dst[i*t.width+at:]), left[i*t.rank:][:t.rank], strip, scale)
		}
	}
}
