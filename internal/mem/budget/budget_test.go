package budget

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAccountsShareOneLimit(t *testing.T) {
	var b Budget
	first, second := b.Open(100), b.Open(100)
	x, y := first.Hold(0), second.Hold(0)
	assert.True(t, x.Try(70))
	assert.False(t, y.Try(31))
	assert.True(t, y.Try(30))
	y.Force(50)
	assert.False(t, x.Try(70), "it is overdrawn")
	assert.True(t, x.Try(60))
	second.Close()
	y.Force(1000)
	assert.True(t, x.Try(100))
	assert.Equal(t, 1, first.Sharers())
}

func TestAHoldGrowsWithinItsLimitAndAlwaysHasTheLeast(t *testing.T) {
	account := new(Budget).Open(10 * Least)
	h, other := account.Hold(4*Least), account.Hold(0)
	assert.True(t, h.Fits(3*Least))
	assert.False(t, h.Fits(5*Least))
	h.Release()
	other.Force(10 * Least)
	assert.True(t, h.Try(Least))
	assert.False(t, h.Fits(Least+1))
}

func TestALaterTaskWaitsForRoomOrForItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		account := new(Budget).Open(100)
		var first atomic.Bool
		ctx, cancel := context.WithCancel(account.Context(t.Context(), first.Load))
		earlier, later, granted := account.Hold(0), HoldIn(ctx), make(chan error, 1)
		waits := func(n int64) {
			go func() { granted <- later.Await(ctx, n) }()
			synctest.Wait()
			require.Empty(t, granted)
		}
		earlier.Force(80)
		waits(30)
		earlier.Release()
		require.NoError(t, <-granted)

		waits(500)
		first.Store(true)
		account.Wake()
		require.NoError(t, <-granted)
		assert.False(t, earlier.Try(1))

		first.Store(false)
		waits(600)
		cancel()
		assert.ErrorIs(t, <-granted, context.Canceled)
	})
}
