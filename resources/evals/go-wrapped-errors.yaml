# yaml-language-server: $schema=case.schema.json
level: task
description: Carry a new error from the bottom layer to the top
tags: [multi-file, go, feature]
needs: [go]
git: true
files:
  go.mod: "module bank\n\ngo 1.18\n"
  account/account.go: |
    package account

    import "errors"

    type Account struct{ Balance int }

    func (a *Account) Withdraw(amount int) error {
    	if amount <= 0 {
    		return errors.New("the amount must be positive")
    	}
    	a.Balance -= amount
    	return nil
    }
  transfer/transfer.go: |
    package transfer

    import (
    	"bank/account"
    	"fmt"
    )

    func Move(from, to *account.Account, amount int) error {
    	if err := from.Withdraw(amount); err != nil {
    		return fmt.Errorf("transfer failed: %v", err)
    	}
    	to.Balance += amount
    	return nil
    }
  api/api.go: |
    package api

    import (
    	"bank/account"
    	"bank/transfer"
    )

    // Transfer gives the HTTP status.
    func Transfer(from, to *account.Account, amount int) int {
    	if err := transfer.Move(from, to, amount); err != nil {
    		return 400
    	}
    	return 200
    }
request: >-
  Accounts can be overdrawn. Make Withdraw refuse that with a new error, account.ErrInsufficient. errors.Is must find
  it in the error from transfer.Move, and api.Transfer must give 409 for it. Other errors stay 400.
expect:
  commands: [go test ./hidden]
  hidden:
    hidden/hidden_test.go: |
      package hidden

      import (
      	"bank/account"
      	"bank/api"
      	"bank/transfer"
      	"errors"
      	"fmt"
      	"testing"
      )

      func TestOverdraft(t *testing.T) {
      	a, b := &account.Account{Balance: 10}, &account.Account{}
      	if err := transfer.Move(a, b, 11); !errors.Is(err, account.ErrInsufficient) {
      		t.Errorf("Move gave %v", err)
      	}
      	statuses := []int{api.Transfer(a, b, 11), api.Transfer(a, b, -1), api.Transfer(a, b, 10)}
      	if got := fmt.Sprint(statuses, a.Balance, b.Balance); got != "[409 400 200] 0 10" {
      		t.Errorf("statuses and balances are %s", got)
      	}
      }
