package lastreader

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// partitions tracks which partitions the next report must name.
type partitions struct {
	// noted mirrors consumed, so that a message on a known partition takes no lock.
	noted [1024]atomic.Bool

	mu       sync.Mutex
	consumed map[int]bool // since the last heartbeat that arrived
	assigned map[int]bool
	named    []int // by the last report
}

func newPartitions() *partitions {
	return &partitions{consumed: map[int]bool{}, assigned: map[int]bool{}}
}

func (p *partitions) isNoted(partition int) bool {
	return uint(partition) < uint(len(p.noted)) && p.noted[partition].Load()
}

// saw returns whether the service should hear of the partition at once.
func (p *partitions) saw(partition int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if partition < 0 || p.consumed[partition] {
		return false
	}
	p.consumed[partition] = true
	if partition < len(p.noted) {
		p.noted[partition].Store(true)
	}
	return !slices.Contains(p.named, partition)
}

func (p *partitions) setAssigned(partition int, assigned bool) bool {
	p.mu.Lock()
	if assigned && partition >= 0 {
		p.assigned[partition] = true
	} else {
		delete(p.assigned, partition)
	}
	p.mu.Unlock()
	return p.saw(partition)
}

// report calls send on a heartbeat, which alone drops partitions, or else if there are any to name.
func (p *partitions) report(heartbeat bool, send func([]int) bool) bool {
	p.mu.Lock()
	names := slices.AppendSeq(slices.AppendSeq([]int{}, maps.Keys(p.consumed)), maps.Keys(p.assigned))
	var taken map[int]bool
	if heartbeat {
		taken, p.consumed = p.consumed, map[int]bool{}
		for i := range p.noted {
			p.noted[i].Store(false)
		}
	} else {
		names = append(names, p.named...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	p.named = names
	p.mu.Unlock()

	if len(names) == 0 && !heartbeat || send(names) {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.Copy(p.consumed, taken)
	return false
}
