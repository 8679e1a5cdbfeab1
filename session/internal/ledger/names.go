package ledger

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	adjectives = `amber bold brave brief bright brisk calm clear clever cool cosy crisp daring deep eager early even fair fast
		fine firm fleet fond free fresh gentle glad golden grand green handy happy hardy humble jolly keen kind level light lively
		loyal lucky mellow merry mild misty modest neat nimble noble patient plain polite proud quick quiet rapid ready rosy
		royal salty sandy sharp shy silver sleek smooth snug solid steady still sunny swift tidy trusty vivid warm wise witty young`
	animals = `adder alpaca auk badger bass bear beaver bison carp clam cod colt crab crane crow deer dingo dove duck eagle
		eel egret elk falcon ferret finch fox frog gecko goat goose grebe gull hake hare hawk heron ibex ibis jay kite koala lark
		lemur llama loon lynx marten mink mole moose moth newt orca otter owl panda perch pike plover puffin quail raven robin
		salmon seal shrew skate snipe sole squid stoat stork swan tapir tern toad trout walrus whale wren yak`
)

// newName returns an id that is easy to type. After a few attempts, it adds a number.
func newName(attempt int) string {
	pick := func(words string) string {
		list := strings.Fields(words)
		return list[rand.IntN(len(list))]
	}
	name := pick(adjectives) + "-" + pick(animals)
	if attempt > 4 {
		name += "-" + strconv.Itoa(2+rand.IntN(10*attempt))
	}
	return name
}

// NameAhead returns an id for a session that is yet to begin. Its number keeps the sessions that begin meanwhile from taking it.
func NameAhead() string { return newName(0) + "-" + strconv.Itoa(1000+rand.IntN(9000)) }
