account/account.go: |
  package account

  import "errors"

  var ErrInsufficient = errors.New("insufficient funds")

  type Account struct{ Balance int }

  func (a *Account) Withdraw(amount int) error {
  	if amount <= 0 {
  		return errors.New("the amount must be positive")
  	}
  	if amount > a.Balance {
  		return ErrInsufficient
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
  		return fmt.Errorf("transfer failed: %w", err)
  	}
  	to.Balance += amount
  	return nil
  }
api/api.go: |
  package api

  import (
  	"bank/account"
  	"bank/transfer"
  	"errors"
  )

  func Transfer(from, to *account.Account, amount int) int {
  	err := transfer.Move(from, to, amount)
  	if errors.Is(err, account.ErrInsufficient) {
  		return 409
  	}
  	if err != nil {
  		return 400
  	}
  	return 200
  }
