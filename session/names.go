package session

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"unicode"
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

// newName returns an id that is easy to type. After a few that were taken, it adds a number.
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

// title returns a text's first line, short enough for a commit's subject.
func title(text string) string {
	const most = 72
	line, _, _ := strings.Cut(strings.TrimSpace(printable(text)), "\n")
	runes := []rune(strings.Join(strings.Fields(line), " "))
	if len(runes) <= most {
		return string(runes)
	}
	cut := string(runes[:most-3])
	if space := strings.LastIndexByte(cut, ' '); space > most/2 {
		cut = cut[:space]
	}
	return cut + "..."
}

// printable drops what would act on the terminal of somebody who reads the history.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, text)
}

// commitMessage is made from the task and the answer, with no call to a model.
func commitMessage(id, task, answer string) string {
	const most = 4000
	parts := []string{title(task)}
	for _, text := range []string{task, answer} {
		text = strings.TrimSpace(printable(text))
		if len(text) > most {
			text = strings.ToValidUTF8(text[:most], "") + " [...]"
		}
		if text != "" && text != parts[0] {
			parts = append(parts, text)
		}
	}
	return strings.Join(append(parts, "Berth-Session: "+id), "\n\n")
}
